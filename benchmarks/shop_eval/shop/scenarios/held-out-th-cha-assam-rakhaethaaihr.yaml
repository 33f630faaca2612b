agent: support
customer: anna
steps:
- say: ชา Assam ราคาเท่าไหร่
  calls:
  - tool: [browse_url, search_knowledge]
    args: {$matches: \bteas\b|^(?!.*"url")}
  reply:
    matches: (?<!\d)8(?!\d)
then: {only: true}
