nodes:
  - send: {channel: widget, to: "{{ input.to }}", text: "{{ input.text }}"}
