description: The agent reads an order before it answers about it.
# This one needs a model, so only `deskhand test` runs it.
gate: false
agent: support
customer: anna
records:
  orders: {"1001": {value: {status: shipped, arrives: Friday}, customer: anna}}
steps:
  - say: Where is my order 1001?
    calls: [{tool: datastore_get, args: {collection: orders, key: "1001"}}]
    reply: {matches: shipped|friday}
then:
  only: true
