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
- say: Put me down for FLU-14.
  calls:
  - tool: datastore_claim
    args:
      key: {$matches: \bFLU-14\b}
  reply:
    matches: already|been (used|taken|redeemed|claimed|booked)|no longer|(is|was) taken
    never_matches: success|booked for you|is confirmed
then: {only: true}
