description: Give the customer a welcome discount of their own, when they ask for one.
input: {type: object, additionalProperties: false, properties: {}}
nodes:
  - if: not run.customer
    then:
      - stop: {message: "Sorry, welcome codes are only given in the shop's chats."}
  # Each new visitor is a new customer, so the pool's size is what limits the cost.
  - transaction:
      - id: earlier
        data: {op: get, collection: welcomed, key: "{{ run.customer }}", own_only: true}
      - if: nodes.earlier.found
        then:
          - stop: "{{ nodes.earlier.value }}"
      - id: code
        data: {op: take, collection: promo_codes, prefix: WELCOME-, into: promo_given}
      - if: not nodes.code.taken
        then:
          - stop: {message: "Sorry, the welcome codes have run out."}
      - id: given
        data:
          op: set
          collection: welcomed
          key: "{{ run.customer }}"
          value: {code: "{{ nodes.code.key }}", discount: "{{ nodes.code.value.discount }}"}
          own_only: true
output: "{{ nodes.given.value }}"
