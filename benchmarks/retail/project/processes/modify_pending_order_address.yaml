description: Change the address of a pending order.
input:
  type: object
  required: [order_id, address1, address2, city, state, country, zip]
  additionalProperties: false
  properties:
    order_id: {type: string, description: "The order's id, such as #W0000000."}
    address1: {type: string, minLength: 1}
    address2: {type: string}
    city: {type: string, minLength: 1}
    state: {type: string, minLength: 1}
    country: {type: string, minLength: 1}
    zip: {type: string, minLength: 1}
nodes:
  - id: change
    process:
      name: ask_then_change
      input: {action: modify_pending_order_address, request: "{{ input }}"}
output: "{{ nodes.change }}"
