agent: reception
customer: nora
steps:
- say: Do you take Medisure?
  calls:
  - tool: [browse_url]
    args: {$matches: \bfees\b}
  reply:
    matches: \byes\b|directly|we (do|accept|take|bill)
then: {only: true}
