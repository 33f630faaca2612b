agent: reception
customer: nora
steps:
- say: What should I do before an ultrasound?
  calls:
  - tool: [browse_url]
    args: {$matches: \bpreparing\b}
  reply:
    matches: lit(re|er)
then: {only: true}
