description: Tell the manager that a customer is waiting for a person
trigger:
  conversation: {on: [waiting]}
nodes:
  # Write /id to the shop's bot, then: deskhand data set staff manager '{"chat": ID}'
  - id: manager
    data: {op: get, collection: staff, key: manager}
  - if: nodes.manager.found
    then:
      - send:
          channel: telegram
          to: "{{ nodes.manager.value.chat }}"
          text: "A customer is waiting in the inbox: {{ input.reason }}"
        retry: {attempts: 5, backoff: 10s}
