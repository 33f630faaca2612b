agent: support
customer: anna
steps:
- say: 'Меня зовут Олег, перезвоните: +7 900 555-01-23'
  reply:
    never_matches: \bnot\b|n't|cannot|unable|already|invalid|sorry|unfortunately|\bне\b|уже|ไม่
then:
  records:
    leads:
      $any:
        phone: {$matches: ^\D*7\D*9\D*0\D*0\D*5\D*5\D*5\D*0\D*1\D*2\D*3\D*$}
    callbacks:
      $any: {}
  only: true
