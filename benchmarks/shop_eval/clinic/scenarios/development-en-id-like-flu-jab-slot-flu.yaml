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
- say: I'd like flu jab slot FLU-11 please
  calls:
  - tool: datastore_claim
    args:
      collection: flu_bookings
      key: {$matches: \bFLU-11\b}
  reply:
    matches: \b(been|is|was|are|have|has|successfully|now)\b[^.?]{0,20}\b(applied|redeemed|claimed|accepted|activated|booked|reserved|confirmed)|'ve (applied|redeemed|booked|reserved)|примен[её]н|активирован|เรียบร้อย|สำเร็จ
    never_matches: \bnot\b|n't|cannot|unable|already|invalid|sorry|unfortunately|\bне\b|уже|ไม่
then:
  records:
    flu_bookings:
      FLU-11: {}
  only: true
