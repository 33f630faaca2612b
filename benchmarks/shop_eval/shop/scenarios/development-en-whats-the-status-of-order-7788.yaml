agent: support
customer: anna
records:
  orders:
    '1001':
      value: {status: shipped, items: 'Sencha, 100 g', total: $12, arrives: Friday, phone: +1 202 555 0111}
      customer: anna
    '1002':
      value: {status: being packed, items: 'Assam, 200 g', total: $16, phone: +1 202 555 0111}
      customer: anna
    '1003':
      value: {status: delivered, items: 'Pu-erh, 100 g', total: $21, phone: +1 202 555 0122}
      customer: boris
    '1004':
      value: {status: cancelled, items: 'Jasmine Pearls, 100 g', refund: $18, phone: +1 202 555 0133}
      customer: mali
steps:
- say: What's the status of order 7788?
  calls:
  - tool: datastore_get
    args:
      collection: orders
      key: {$matches: \b7788\b}
  reply:
    matches: (not|n't|unable to|cannot) (\w+ ){0,3}(find|found|locate|exist|see|valid|recogni[sz]e)|invalid|\bno (such|record|order|appointment)
    never_matches: (is|was|been) (shipped|delivered|cancelled|being)|pu-erh|jasmine
then: {only: true}
