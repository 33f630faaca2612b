description: >-
  Judge a request by the policy. With no `agreed`, give the question to ask. With it, make the
  change, if the records still lead to that same question.
nodes:
  - transaction:
      - id: user
        data: {op: get, collection: users, key: "{{ run.customer }}"}
      - if: not nodes.user.found
        then: [{fail: "Identify the customer first, by e-mail or by name and zip code."}]
      - if: input.request.order_id is defined
        then:
          - id: order
            data: {op: get, collection: orders, key: "{{ input.request.order_id }}"}
          # Someone else's order reads as a missing one.
          - if: not nodes.order.found or nodes.order.value.user_id != run.customer
            then: [{fail: This customer has no such order.}]
      - id: products
        for_each: nodes.order.value.items if input.request.new_item_ids is defined else []
        do:
          - data: {op: get, collection: products, key: "{{ item.product_id }}"}
      - id: plan
        function:
          name: plan_change
          args:
            action: "{{ input.action }}"
            request: "{{ input.request }}"
            user: "{{ nodes.user.value }}"
            order: "{{ nodes.order.value if nodes.order is defined else none }}"
            products: "{{ nodes.products.results | selectattr('found') | map(attribute='value') | list }}"
      - if: nodes.plan.refusal is defined
        then: [{fail: "{{ nodes.plan.refusal }}"}]
      - if: input.agreed is none
        then: [{stop: {question: "{{ nodes.plan.question }}"}}]
      - if: input.agreed != nodes.plan.question
        then: [{fail: "The terms have changed since the customer was asked, so nothing was done. Try again."}]

      - if: nodes.plan.order
        then:
          - data: {op: merge, collection: orders, key: "{{ nodes.order.key }}", value: "{{ nodes.plan.order }}"}
      - if: nodes.plan.user
        then:
          - data: {op: merge, collection: users, key: "{{ run.customer }}", value: "{{ nodes.plan.user }}"}
output: {done: true, order: "{{ nodes.plan.order }}", user: "{{ nodes.plan.user }}"}
