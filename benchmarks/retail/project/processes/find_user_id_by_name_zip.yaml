description: Identify the customer by their name and zip code, and give their user id.
input:
  type: object
  required: [first_name, last_name, zip]
  properties:
    first_name: {type: string}
    last_name: {type: string}
    zip: {type: string}
nodes:
  - id: neighbours
    data:
      op: query
      collection: users
      where: [{field: address.zip, op: eq, value: "{{ input.zip | trim }}"}]
      limit: 1000
  - id: named
    function:
      name: users_named
      args:
        users: "{{ nodes.neighbours.records }}"
        first_name: "{{ input.first_name }}"
        last_name: "{{ input.last_name }}"
  - if: nodes.named | length != 1
    then: [{fail: No single user has that name and zip code. Ask for their e-mail address.}]
  - identify: {customer: "{{ nodes.named[0] }}"}
output: {user_id: "{{ run.customer }}"}
