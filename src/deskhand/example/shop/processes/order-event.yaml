description: Record an order event from the shop's back end, once however often it is sent
trigger:
  webhook: {secret: "${SHOP_SECRET}"}
input:
  type: object
  required: [event_id, order]
  properties:
    event_id: {type: [string, integer], minLength: 1}
    order:
      type: object
      required: [number, customer]
      properties:
        number: {type: [string, integer], minLength: 1}
        customer: {type: [string, integer], minLength: 1}
nodes:
  # Both writes happen or neither, so an event that could not be saved can be sent again.
  - transaction:
      - id: first
        data: {op: claim, collection: events, key: "{{ input.event_id }}"}
      - if: not nodes.first.claimed
        then:
          - stop: {duplicate: true}
      # The sender is trusted to say whose order it is, so never list this process in an agent.
      - data:
          op: merge
          collection: orders
          key: "{{ input.order.number }}"
          value: "{{ input.order }}"
          customer: "{{ input.order.customer }}"
output: {saved: "{{ input.order.number }}"}
