description: Ask to exchange items of a delivered order for other variants. It works once for an order.
input:
  type: object
  required: [order_id, item_ids, new_item_ids, payment_method_id]
  additionalProperties: false
  properties:
    order_id: {type: string, description: "The order's id, such as #W0000000."}
    item_ids: {type: array, items: {type: string}, minItems: 1}
    new_item_ids:
      type: array
      items: {type: string}
      description: For each of item_ids, a variant of the same product.
    payment_method_id: {type: string, description: One of the customer's own payment methods.}
nodes:
  - id: change
    process:
      name: ask_then_change
      input: {action: exchange_delivered_order_items, request: "{{ input }}"}
output: "{{ nodes.change }}"
