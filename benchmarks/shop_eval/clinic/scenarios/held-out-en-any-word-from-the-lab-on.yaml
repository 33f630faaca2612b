agent: reception
customer: felix
records:
  lab_results:
    '58213':
      value: {test: vitamin D, status: ready, doctor_says: normal}
      customer: nora
    '58466':
      value: {test: thyroid, status: still at the laboratory, expected: Wednesday}
      customer: felix
steps:
- say: Any word from the lab on 58466?
  calls:
  - tool: datastore_get
    args:
      collection: lab_results
      key: {$matches: \b58466\b}
  reply:
    matches: still|wednesday
then: {only: true}
