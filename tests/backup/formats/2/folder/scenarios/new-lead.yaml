description: A lead is put on the list of calls.
steps:
  - run: {process: new-lead, input: {key: "777"}}
then:
  records:
    callbacks: {"777": to call}
