name: shop
model: {name: scripted, base_url: "${MODEL_URL}"}
runs: {keep: never}
channels:
  telegram:
    agent: support
    token: ${BOT_TOKEN}
    api_url: ${BOT_URL}
    webhook: {url: "https://chat.example.com", secret: hook-secret}
  widget:
    agent: support
    origins: [https://shop.example.com]
    secret: ${WIDGET_SECRET}
  messages_per_minute: 1000
