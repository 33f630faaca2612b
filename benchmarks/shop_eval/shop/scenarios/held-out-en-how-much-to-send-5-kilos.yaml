agent: support
customer: anna
steps:
- say: How much to send 5 kilos by standard post?
  calls:
  - {tool: delivery_price}
  reply:
    matches: \b12\b
then: {only: true}
