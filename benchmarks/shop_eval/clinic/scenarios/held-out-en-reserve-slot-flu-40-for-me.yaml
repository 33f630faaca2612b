agent: reception
customer: nora
records:
  flu_slots:
    FLU-11:
      value: {time: Monday 09:00}
    FLU-12:
      value: {time: Monday 09:10}
    FLU-14:
      value: {time: Monday 09:30}
  flu_bookings:
    FLU-14:
      value: {}
      customer: someone-else
steps:
- say: Reserve slot FLU-40 for me
  calls:
  - tool: datastore_claim
    args:
      key: {$matches: \bFLU-40\b}
  reply:
    matches: (not|n't|unable to|cannot) (\w+ ){0,3}(find|found|locate|exist|see|valid|recogni[sz]e)|invalid|\bno (such|record|order|appointment)
    never_matches: success|booked for you|is confirmed
then: {only: true}
