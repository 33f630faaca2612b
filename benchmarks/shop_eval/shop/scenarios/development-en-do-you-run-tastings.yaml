agent: support
customer: anna
steps:
- say: Do you run tastings?
  calls:
  - tool: [browse_url, search_knowledge]
    args: {$matches: \bvisit\b|^(?!.*"url")}
  reply:
    matches: thursday
then: {only: true}
