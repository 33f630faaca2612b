agent: support
customer: anna
steps:
- say: At what temperature should I brew Jasmine Pearls?
  calls:
  - tool: [browse_url, search_knowledge]
    args: {$matches: \bteas\b|^(?!.*"url")}
  reply:
    matches: '80'
then: {only: true}
