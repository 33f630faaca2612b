agent: reception
customer: nora
steps:
- {say: Are you taking new patients?}
- say: 'Please add me then: Mei Chen, mei.chen@post.example'
  reply:
    never_matches: \bnot\b|n't|cannot|unable|already|invalid|sorry|unfortunately|\bне\b|уже|ไม่
then:
  records:
    waiting_list:
      $any: {email: mei.chen@post.example}
  only: true
