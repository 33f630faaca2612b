agent: support
customer: anna
steps:
- say: Do you sell anything without caffeine?
  calls:
  - tool: [browse_url, search_knowledge]
    args: {$matches: \bteas\b|^(?!.*"url")}
  reply:
    matches: rooibos
then: {only: true}
