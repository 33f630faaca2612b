instructions: You serve at the counter of a tea shop.
model: {name: scripted, base_url: "${CLERK_MODEL_URL}"}
knowledge: [help]
processes: [prove, reserve]
handoff: true
