description: Identify the visitor as Vera.
nodes:
  - identify: {customer: vera, for: 24h}
