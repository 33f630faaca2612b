description: Identify the customer by their e-mail address, and give their user id.
input:
  type: object
  required: [email]
  properties:
    email: {type: string}
nodes:
  - id: users
    data:
      op: query
      collection: users
      where: [{field: email, op: eq, value: "{{ input.email | trim | lower }}"}]
  - if: nodes.users.records | length != 1
    then: [{fail: No user has that e-mail address.}]
  - identify: {customer: "{{ nodes.users.records[0].key }}"}
output: {user_id: "{{ run.customer }}"}
