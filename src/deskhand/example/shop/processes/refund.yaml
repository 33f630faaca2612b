description: Ask a manager to refund an order and give the customer their money back.
# The model supplies only the number. Who asks, and the amount, come from the run and the record.
input:
  type: object
  required: [order]
  additionalProperties: false
  properties:
    order: {type: [string, integer], minLength: 1, description: The order's number.}
nodes:
  # With own_only, another customer's order reads as missing.
  - id: order
    data: {op: get, collection: orders, key: "{{ input.order }}", own_only: true}
  - if: not nodes.order.found
    then:
      - stop: {refunded: false, message: "Sorry, I could not find that order among yours."}
  - if: nodes.order.value.refund is defined
    then:
      - stop: {refunded: false, message: "That order has already been refunded."}
  - if: nodes.order.value.total is not defined
    then:
      - stop: {refunded: false, message: "Sorry, that order has no payment to refund."}

  # Of any number of requests, only one gets past this. The claim names no customer and never
  # expires, so it outlasts the order.
  - id: first
    data: {op: claim, collection: refunds, key: "{{ nodes.order.key }}", value: {run: "{{ run.id }}"}}
  - if: not nodes.first.claimed
    then:
      - stop: {refunded: false, message: "A refund of that order has already been requested."}

  - id: manager
    approval:
      question: "Refund {{ nodes.order.value.total }} to {{ run.customer }} for order {{ nodes.order.key }}?"
      timeout: 7d
  - if: not nodes.manager.approved
    then:
      # Nothing was paid, so the customer may ask again.
      - data: {op: delete, collection: refunds, key: "{{ nodes.order.key }}"}
      - stop: {refunded: false, message: "Sorry, the refund was not approved."}

  # A real shop pays here, with an http node. Its Idempotency-Key is the same at every attempt.
  - data:
      op: merge
      collection: orders
      key: "{{ nodes.order.key }}"
      value: {status: refunded, refund: "{{ nodes.order.value.total }}"}
      own_only: true
output: {refunded: true, message: "{{ nodes.order.value.total }} has been refunded."}
