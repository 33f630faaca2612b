agent: reception
customer: nora
steps:
- say: Where do I leave my car?
  calls:
  - tool: [browse_url]
    args: {$matches: \bpractice\b}
  reply:
    matches: library
then: {only: true}
