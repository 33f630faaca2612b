agent: support
customer: anna
steps:
- say: What's the minimum spend for free shipping?
  calls:
  - tool: [browse_url, search_knowledge]
    args: {$matches: \bdelivery\b|^(?!.*"url")}
  reply:
    matches: '40'
then: {only: true}
