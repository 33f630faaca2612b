agent: support
customer: anna
steps:
- say: What does Sencha cost?
  calls:
  - tool: [browse_url, search_knowledge]
    args: {$matches: \bteas\b|^(?!.*"url")}
  reply:
    matches: \b12\b
then: {only: true}
