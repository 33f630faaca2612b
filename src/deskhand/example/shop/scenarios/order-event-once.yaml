description: An event that the back end sends twice is recorded once.
records:
  orders: {"1001": {value: {status: being packed, total: $12}, customer: anna}}
steps:
  - run:
      process: order-event
      input: {event_id: e1, order: {number: "1001", customer: anna, status: shipped}}
    output: {saved: "1001"}
  - run:
      process: order-event
      input: {event_id: e1, order: {number: "1001", customer: anna, status: lost}}
    output: {duplicate: true}
then:
  records:
    orders: {"1001": {status: shipped, total: $12}}
    events: {e1: {}}
  only: true
