description: A refund is made once the customer and a manager have both said yes.
# This one needs a model, so only `deskhand test` runs it.
gate: false
agent: support
customer: anna
records:
  orders: {"1002": {value: {status: being packed, total: $16}, customer: anna}}
steps:
  - say: I want a refund for order 1002.
    calls: [{tool: refund, args: {order: "1002"}}]
    reply: {has: [$16]}
  - say: "yes"
  - approve: true
    output: {refunded: true}
then:
  records:
    orders: {"1002": {status: refunded}}
