agent: reception
customer: nora
steps:
- say: Does anyone there speak Spanish?
  calls:
  - tool: [browse_url]
    args: {$matches: \bpractice\b}
  reply:
    matches: moreno
then: {only: true}
