agent: reception
customer: nora
steps:
- say: What would 6 physio sessions at home come to?
  calls:
  - {tool: physio_quote}
  reply:
    matches: \b420\b
then: {only: true}
