name: shop
model: {name: scripted, base_url: "${MODEL_URL}"}
data:
  default_ttl: 30d
  quota: {records: 20}
  collections:
    promo_used: {ttl: never, key_case: upper, write_once: true}
    teas: {fields: {price: number}}
knowledge:
  help: {files: [чай.txt], sites: ["${SITE}/help/"], refresh: never}
  rules:
    files: [returns.md]
    embeddings: {name: embed, base_url: "${EMBEDDINGS_URL}", api_key: "${EMBEDDINGS_KEY}"}
web: {readers: [direct]}
runs: {keep: never}
