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
  - id: earlier
    data: {op: get, collection: refunds, key: "{{ nodes.order.key }}"}
  - if: nodes.earlier.found or nodes.order.value.refund is defined
    then:
      - stop: {refunded: false, message: "That order has already been refunded."}
  - if: nodes.order.value.total is not defined
    then:
      - stop: {refunded: false, message: "Sorry, that order has no payment to refund."}

  # Nothing is written until both have said yes, so a no or a cancelled run leaves no trace.
  - id: customer
    confirm:
      question: "Shall we refund {{ nodes.order.value.total }} for order {{ nodes.order.key }}?"
      timeout: 1h
  - if: not nodes.customer.confirmed
    then:
      - stop: {refunded: false, message: "The order stays as it is."}
  - id: manager
    approval:
      question: "Refund {{ nodes.order.value.total }} to {{ run.customer }} for order {{ nodes.order.key }}?"
      timeout: 7d
  - if: not nodes.manager.approved
    then:
      - stop: {refunded: false, message: "Sorry, the refund was not approved."}

  - transaction:
      # Days may have passed, so the order is read again.
      - id: current
        data: {op: get, collection: orders, key: "{{ nodes.order.key }}", own_only: true}
      - if: not nodes.current.found or nodes.current.value.total | default(none) != nodes.order.value.total
        then:
          - stop: {refunded: false, message: "The order has changed since you asked. Please ask again."}
      # Of any number of approved requests, only one gets past this. The claim names no customer
      # and never expires, so it outlasts the order.
      - id: first
        data: {op: claim, collection: refunds, key: "{{ nodes.order.key }}", value: {run: "{{ run.id }}"}}
      - if: not nodes.first.claimed
        then:
          - stop: {refunded: false, message: "That order has already been refunded."}
      - data:
          op: merge
          collection: orders
          key: "{{ nodes.order.key }}"
          value: {status: refunded, refund: "{{ nodes.order.value.total }}"}
          own_only: true
  # A real shop pays here, with an http node. Its Idempotency-Key is the same at every attempt.
output: {refunded: true, message: "{{ nodes.order.value.total }} has been refunded."}
