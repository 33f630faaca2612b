description: Identify the customer by their e-mail address, and give their user id.
input:
  type: object
  required: [email]
  properties:
    email: {type: string, pattern: "@"}
nodes:
  - id: users
    data:
      op: query
      collection: users
      # A text field is ordered without regard to case, so this finds the address in any.
      where:
        - {field: email, op: gte, value: "{{ input.email | trim }}"}
        - {field: email, op: lte, value: "{{ input.email | trim }}"}
  - if: nodes.users.records | length != 1
    then: [{fail: No user has that e-mail address.}]
  - identify: {customer: "{{ nodes.users.records[0].key }}"}
output: {user_id: "{{ run.customer }}"}
