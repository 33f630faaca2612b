agent: support
customer: anna
steps:
- say: Where is your shop?
  calls:
  - tool: [browse_url, search_knowledge]
    args: {$matches: \bvisit\b|^(?!.*"url")}
  reply:
    matches: willow
then: {only: true}
