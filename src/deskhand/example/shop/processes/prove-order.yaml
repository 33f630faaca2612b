description: Prove that an order is the visitor's own, when they give its number and its phone number.
input:
  type: object
  required: [order, phone]
  additionalProperties: false
  properties:
    order: {type: [string, integer], minLength: 1, maxLength: 40, description: The order's number.}
    phone: {type: [string, integer], maxLength: 40, description: The phone number on that order.}
nodes:
  - id: given
    function: {name: phone_digits, args: {phone: "{{ input.phone | string }}"}}
  # A stranger can always open a new chat, so the guesses are counted for the order and the phone.
  # A key ignores the spaces around it, so the count must too.
  - for_each: '["order " ~ input.order | trim, "phone " ~ nodes.given]'
    do:
      - id: guess
        data: {op: increment, collection: guesses, key: "{{ item }}", maximum: 5}
      - if: not nodes.guess.incremented
        then:
          - stop: {proved: false, message: "Too many attempts. Please try again tomorrow."}
  - id: order
    data: {op: get, collection: orders, key: "{{ input.order }}"}
  - id: known
    function:
      name: phone_digits
      args: {phone: "{{ nodes.order.value.phone | default('') | string if nodes.order.found else '' }}"}
  # A missing order and a wrong phone get one answer, which tells a stranger nothing.
  - if: not nodes.known or nodes.known != nodes.given or not nodes.order.customer
    then:
      - stop: {proved: false, message: "No order has that number and that phone number."}
  - identify: {customer: "{{ nodes.order.customer }}", for: 24h}
output: {proved: true, order: "{{ nodes.order.value }}"}
