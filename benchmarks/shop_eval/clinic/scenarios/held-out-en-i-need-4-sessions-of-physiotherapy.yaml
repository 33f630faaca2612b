agent: reception
customer: nora
steps:
- say: I need 4 sessions of physiotherapy at the clinic. What's the total?
  calls:
  - {tool: physio_quote}
  reply:
    matches: \b180\b
then: {only: true}
