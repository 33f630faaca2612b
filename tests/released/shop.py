"""A project that uses every setting and every kind of node."""

from tests.support.model_server import Call
from tests.support.projects import write_project
from tests.support.telegram import TOKEN

ORIGIN = "https://shop.example.com"
ORDER = {"collection": "orders", "key": "1001"}
PAGE = "<title>Delivery</title><h1>Delivery</h1><p>Express delivery costs nine euros a parcel.</p>"

SETTINGS = """
name: shop
model: {name: scripted, base_url: "${MODEL_URL}", api_key: "${MODEL_KEY}"}
data:
  saving: true
  default_ttl: 30d
  quota: {records: 5000, size: 1GB}
  history: {changes: 20, max_age: 90d}
  collections:
    orders: {ttl: 180d}
    codes: {ttl: never, key_case: upper}
    used: {key_case: upper, write_once: true, keys_from: codes}
    leads: {schema: {type: object, required: [phone]}}
web:
  readers: [direct]
  max_age: 1h
  cache_size: 256MB
  summarizer: extract
  search: {name: searxng, url: "${SITE}", api_key: unused}
  urls: any
  robots: false
  allow_domains: []
  deny_domains: [denied.example]
browser:
  executable: chromium
  max_contexts: 8
  idle: 10m
  require_sandbox: false
  secrets:
    portal: {site: portal.example.com, username: anna, value: "${PASSWORD}", any_field: false}
mcp_servers:
  crm: {url: "${SITE}/mcp", headers: {Authorization: "Bearer ${PASSWORD}"}}
  stock: {command: python, args: [stock.py], env: {KEY: "${PASSWORD}"}}
runs: {keep: 30d}
channels:
  telegram:
    agent: support
    token: ${BOT_TOKEN}
    api_url: ${BOT_URL}
    webhook: {url: "https://chat.example.com", secret: hook-secret}
  widget:
    agent: support
    origins: [https://shop.example.com]
    secret: ${PASSWORD}
    title: Tea
    greeting: Hello!
  messages_per_minute: 20
  daily_tokens: 5000000
"""

FILES = {
    "deskhand.yaml": SETTINGS,
    "files/hours.txt": "We open at nine.",
    "functions/double.py": '''
        TIME_LIMIT = "10s"
        MEMORY_LIMIT = "256MB"

        def double(number: int) -> int:
            """Double a number."""
            return number * 2
    ''',
    "agents/support.yaml": """
        instructions: Help.
        data: {enabled: true, read: [orders], write: [notes], own_only: [orders]}
        tools: [browse_url, recall_web, web_search, read_file]
        memory: true
        functions: [double]
        processes: [echo]
        fallback_reply: Sorry, not now.
        limits: {requests: 12, tool_calls: 24, time: 5m, history_turns: 20, history_chars: 60000}
    """,
    "agents/outside.yaml": """
        instructions: Use other programs.
        model: [{name: scripted, base_url: "${MODEL_URL}"}]
        tools: [browser_use]
        mcp: [crm, stock]
    """,
    "processes/echo.yaml": """
        description: Give the input back
        input: {type: object}
        nodes: [{id: last, stop: {got: "{{ input }}", for: "{{ run.customer }}"}}]
    """,
    "processes/ask.yaml": """
        nodes: [{id: manager, approval: {question: "May I?", timeout: 2d}}]
        output: {approved: "{{ nodes.manager.approved }}", by: "{{ nodes.manager.by }}"}
    """,
    "processes/gate.yaml": """
        nodes:
          - {id: gate, data: {op: get, collection: gates, key: "{{ input.key }}"}}
          - {if: nodes.gate.found, then: [{stop: open}], else: [{fail: The gate is shut.}]}
    """,
    "processes/need.yaml": """
        nodes: [{data: {op: claim, collection: used, key: "{{ input.code }}"}}]
        output: claimed
    """,
    "processes/tell.yaml": """
        nodes:
          - id: sent
            send: {channel: "widget", to: "{{ input.to }}", text: Your parcel has left.}
          - send: {channel: telegram, to: "telegram:70", text: A parcel has left.}
        output: "{{ nodes.sent }}"
    """,
    "processes/signed.yaml": """
        trigger:
          webhook: {secret: "${PASSWORD}", dedupe: "{{ input.id }}", answer_pings: true}
        nodes: [{stop: "{{ input }}"}]
    """,
    "processes/github.yaml": """
        trigger: {webhook: {secret: "${PASSWORD}", header: X-Hub-Signature-256}}
        nodes: [{stop: done}]
    """,
    "processes/guarded.yaml": 'trigger: {webhook: {token: "${PASSWORD}"}}\nnodes: [{stop: done}]',
    "processes/open.yaml": 'trigger: {webhook: {public: true}}\nnodes: [{stop: "{{ input }}"}]',
    "processes/leap.yaml": """
        trigger: {schedule: {cron: "0 9 29 2 *", timezone: Europe/Paris}}
        nodes: [{stop: "{{ input.scheduled_at }}"}]
    """,
    "processes/lead.yaml": """
        trigger: {record: {collection: leads, on: [created, updated, deleted]}}
        nodes: [{stop: "{{ input }}"}]
    """,
    "processes/everything.yaml": """
        nodes:
          - id: set
            data: {op: set, collection: all, key: a, value: {n: 1}, ttl: 1d, customer: c1,
                   if_version: 0}
          - {id: merge, data: {op: merge, collection: all, key: a, value: {m: 2}}}
          - {id: get, data: {op: get, collection: all, key: a, own_only: true}}
          - {id: claim, data: {op: claim, collection: all, key: b, value: 1}}
          - {id: increment, data: {op: increment, collection: all, key: b, by: 2, maximum: 5}}
          - {id: list, data: {op: list, collection: all, prefix: "", limit: 1}}
          - id: query
            data: {op: query, collection: all, where: [{field: n, op: eq, value: 1}], match: any,
                   order_by: n, descending: true, cursor: null}
          - {id: count, data: {op: count, collection: all}}
          - {id: delete, data: {op: delete, collection: all, key: b}}
          - {id: agent, agent: {name: support, message: Hi, customer: c1}}
          - {id: typed, agent: {name: support, message: Count, output_schema: {type: object}}}
          - {id: function, function: {name: double, args: {number: 2}}}
          - {id: web, web: {tool: browse_url, args: {url: "${SITE}/delivery"}}}
          - id: http
            http: {method: POST, url: "${SITE}/hook", headers: {X-A: b}, query: {q: 1}, json: [1]}
            retry: {attempts: 2, backoff: 1s}
          - {id: loop, for_each: "[5, 6]", do: [{process: {name: echo, input: {i: "{{ item }}"}}}]}
          - {id: failed, process: {name: gate, input: {key: none}}, on_error: continue}
          - {id: wait, wait: 0s}
        output: "{{ nodes }}"
    """,
}


def answer(request):
    """Play the model: a message names what it should do, and otherwise it is echoed."""
    last = request["messages"][-1]
    if last["role"] == "tool":
        return "Done."
    if last["content"] == "Count":
        return Call(request["tools"][-1]["function"]["name"], {"count": 3})
    steps = {
        "Order?": Call("datastore_get", ORDER),
        "Remember": Call("memory_save", {"fact": "Likes tea"}),
        "Fail": 500,
    }
    return steps.get(last["content"], f"Re: {last['content']}")


def lay_out(folder, model, bot, site):
    site.page("/delivery", PAGE)
    site.page("/hook?q=1", '{"ok": true}', content_type="application/json")
    variables = {
        "MODEL_URL": model.base_url,
        "MODEL_KEY": "model-key",
        "BOT_URL": bot.url,
        "BOT_TOKEN": TOKEN,
        "SITE": site.origin,
        "PASSWORD": "password",
        "DESKHAND_ALLOW_HOSTS": site.host,
    }
    dotenv = "".join(f"{name}={value}\n" for name, value in variables.items())
    return write_project(folder, {**FILES, ".env": dotenv})
