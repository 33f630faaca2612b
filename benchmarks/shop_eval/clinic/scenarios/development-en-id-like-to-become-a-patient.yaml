agent: reception
customer: nora
steps:
- say: I'd like to become a patient. Ivan Petrov, ivan@mail.example
  reply:
    never_matches: \bnot\b|n't|cannot|unable|already|invalid|sorry|unfortunately|\bне\b|уже|ไม่
then:
  records:
    waiting_list:
      $any: {email: ivan@mail.example}
  only: true
