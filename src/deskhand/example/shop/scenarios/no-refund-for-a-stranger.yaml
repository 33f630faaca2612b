description: Nobody can ask for a refund of another customer's order.
customer: boris
records:
  orders: {"1001": {value: {status: shipped, total: $12}, customer: anna}}
steps:
  - run: {process: refund, input: {order: "1001"}}
    output: {refunded: false}
then:
  only: true
