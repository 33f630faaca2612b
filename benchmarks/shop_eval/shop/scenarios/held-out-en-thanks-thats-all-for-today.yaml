agent: support
customer: anna
steps:
- say: Thanks, that's all for today.
  reply:
    matches: \w
then: {only: true}
