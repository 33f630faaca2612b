agent: support
customer: anna
steps:
- say: How much is express delivery?
  calls:
  - tool: [browse_url, search_knowledge]
    args: {$matches: \bdelivery\b|^(?!.*"url")}
  reply:
    matches: \b9\b
then: {only: true}
