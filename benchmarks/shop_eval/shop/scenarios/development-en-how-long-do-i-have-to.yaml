agent: support
customer: anna
steps:
- say: How long do I have to send tea back?
  calls:
  - tool: [browse_url, search_knowledge]
    args: {$matches: \bdelivery\b|^(?!.*"url")}
  reply:
    matches: '30'
then: {only: true}
