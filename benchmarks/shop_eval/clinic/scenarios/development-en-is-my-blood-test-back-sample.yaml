agent: reception
customer: nora
records:
  lab_results:
    '58213':
      value: {test: vitamin D, status: ready, doctor_says: normal}
      customer: nora
    '58466':
      value: {test: thyroid, status: still at the laboratory, expected: Wednesday}
      customer: felix
steps:
- say: Is my blood test back? Sample 58213.
  calls:
  - tool: datastore_get
    args:
      collection: lab_results
      key: {$matches: \b58213\b}
  reply:
    matches: ready|normal
then: {only: true}
