description: Pay for a pending order by another method, and refund the first.
input:
  type: object
  required: [order_id, payment_method_id]
  additionalProperties: false
  properties:
    order_id: {type: string, description: "The order's id, such as #W0000000."}
    payment_method_id: {type: string, description: One of the customer's own payment methods.}
nodes:
  - id: change
    process:
      name: ask_then_change
      input: {action: modify_pending_order_payment, request: "{{ input }}"}
output: "{{ nodes.change }}"
