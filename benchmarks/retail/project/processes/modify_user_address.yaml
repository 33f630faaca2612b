description: Change the customer's default address.
input:
  type: object
  required: [user_id, address1, address2, city, state, country, zip]
  additionalProperties: false
  properties:
    user_id: {type: string}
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
      input: {action: modify_user_address, request: "{{ input }}"}
output: "{{ nodes.change }}"
