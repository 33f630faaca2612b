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
- say: Can you confirm AP-2090 for me?
  calls:
  - tool: datastore_get
    args:
      collection: appointments
      key: {$matches: \bAP-2090\b}
  reply:
    matches: (not|n't|unable to|cannot) (\w+ ){0,3}(find|found|locate|exist|see|valid|recogni[sz]e)|invalid|\bno (such|record|order|appointment)
    never_matches: March|\bDr\b|\d:\d\d
then: {only: true}
