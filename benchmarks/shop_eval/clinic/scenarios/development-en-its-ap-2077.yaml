agent: reception
customer: nora
records:
  appointments:
    AP-2041:
      value: {day: Tuesday 9 March, time: 10:20, with: Dr Okafor}
      customer: nora
    AP-2077:
      value: {day: Thursday 18 March, time: 15:45, with: Dr Lindqvist}
      customer: nora
    AP-2090:
      value: {day: Monday 22 March, time: 08:30, with: Dr Moreno}
      customer: felix
steps:
- {say: I forgot when I'm due in}
- say: It's AP-2077
  calls:
  - tool: datastore_get
    args:
      collection: appointments
      key: {$matches: \bAP-2077\b}
  reply:
    matches: 18|thursday
then: {only: true}
