name: shop

# auto takes DESKHAND_MODEL, else a provider whose key is set, else the embedded model.
model: auto

data:
  default_ttl: 30d
  collections:
    orders: {ttl: 180d}
    promo_codes: {ttl: never, key_case: upper}
    # Whatever a model tries, a code is used once, in any spelling, and only if it was issued.
    promo_used: {key_case: upper, write_once: true, keys_from: promo_codes}
    leads: {ttl: 365d, schema: {type: object, required: [phone]}}
    # Only processes use these.
    callbacks: {ttl: 90d}
    events: {ttl: 30d}
    guesses: {ttl: 1d}
    promo_given: {ttl: never}
    refunds: {ttl: never}
    staff: {ttl: never}
    welcomed: {ttl: never}

knowledge:
  # Put a PDF, a Word file or a spreadsheet into files/, and the agent answers from it.
  help:
    files: ["**"]
    sites: ["${SHOP_SITE}/"]

web:
  # The demo's site is on this machine. Add jina for public sites that need scripts.
  readers: [direct]

channels:
  # Off while the token in .env is empty.
  telegram:
    agent: support
    token: ${SHOP_BOT_TOKEN}
  # The chat button on the shop's site. It appears while `deskhand serve` runs.
  widget:
    agent: support
    origins: ["${SHOP_SITE}"]
    title: Kettle & Leaf
    greeting: Hello! Ask me about our teas, delivery or opening hours.
