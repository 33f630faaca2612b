agent: reception
customer: nora
steps:
- say: Can I eat before my cholesterol test?
  calls:
  - tool: [browse_url]
    args: {$matches: \bpreparing\b}
  reply:
    matches: 12|\bfast
then: {only: true}
