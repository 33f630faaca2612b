agent: support
customer: anna
steps:
- say: What would express delivery of a 3 kg parcel cost?
  calls:
  - {tool: delivery_price}
  reply:
    matches: \b13\b
then: {only: true}
