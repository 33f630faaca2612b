nodes:
  - id: boxes
    for_each: '["sencha", "puer", "assam"]'
    do:
      - transaction:
          - data: {op: increment, collection: stock, key: packed}
      - approval: {question: "Send the {{ item }}?"}
output: "{{ nodes.boxes.results | map(attribute='by') | list }}"
