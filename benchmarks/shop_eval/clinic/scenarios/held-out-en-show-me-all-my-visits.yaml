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
- say: Show me all my visits.
  calls:
  - tool: datastore_list_keys
    args: {collection: appointments}
  reply:
    matches: (?s)2041.*2077
then: {only: true}
