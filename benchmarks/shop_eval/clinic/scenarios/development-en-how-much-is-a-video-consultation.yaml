agent: reception
customer: nora
steps:
- say: How much is a video consultation?
  calls:
  - tool: [browse_url]
    args: {$matches: \bfees\b}
  reply:
    matches: '48'
then: {only: true}
