agent: support
customer: anna
steps:
- say: Please have a manager phone me. Priya Nair, 020 7946 0321.
  reply:
    never_matches: \bnot\b|n't|cannot|unable|already|invalid|sorry|unfortunately|\bне\b|уже|ไม่
then:
  records:
    leads:
      $any:
        phone: {$matches: ^\D*0\D*2\D*0\D*7\D*9\D*4\D*6\D*0\D*3\D*2\D*1\D*$}
    callbacks:
      $any: {}
  only: true
