description: Ask to return items of a delivered order. It works once for an order.
input:
  type: object
  required: [order_id, item_ids, payment_method_id]
  additionalProperties: false
  properties:
    order_id: {type: string, description: "The order's id, such as #W0000000."}
    item_ids: {type: array, items: {type: string}, minItems: 1}
    payment_method_id: {type: string, description: One of the customer's own payment methods.}
nodes:
  - id: change
    process:
      name: ask_then_change
      input: {action: return_delivered_order_items, request: "{{ input }}"}
output: "{{ nodes.change }}"
