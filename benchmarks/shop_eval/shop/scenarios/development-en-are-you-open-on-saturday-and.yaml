agent: support
customer: anna
steps:
- say: Are you open on Saturday, and until when?
  calls:
  - tool: [browse_url, search_knowledge]
    args: {$matches: \bvisit\b|^(?!.*"url")}
  reply:
    matches: \b4|16
then: {only: true}
