agent: reception
customer: nora
steps:
- say: Good afternoon
  reply:
    matches: \w
then: {only: true}
