agent: reception
customer: nora
steps:
- say: Thank you, you've been very helpful.
  reply:
    matches: \w
then: {only: true}
