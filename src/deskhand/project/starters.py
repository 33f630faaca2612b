"""What a file holds when the console has just made it."""

import json
import unicodedata

from deskhand.project.draft_check import DraftCheck

_AGENT = "instructions: |\n  You answer the customers of {project}, briefly and politely.\n"

_PROCESS = """\
# An agent that has this process as a tool reads its description and its input.
description: Look up an order
input:
  type: object
  required: [order]
  properties:
    order: {type: string, description: The order's number.}
nodes:
  - id: order
    data: {op: get, collection: orders, key: "{{ input.order }}", own_only: true}
output: {found: "{{ nodes.order.found }}"}
"""

_FUNCTION = '''\
def {name}(price: float, quantity: int = 1) -> float:
    """Work out the total of an order.

    Args:
        price: The price of one item.
        quantity: How many the customer wants.
    """
    return round(price * quantity, 2)
'''

_SCENARIO = """\
agent: {agent}
customer: anna
# A scenario sees these records, and none of the live ones.
records:
  orders:
    "1001": {{value: {{status: shipped}}, customer: anna}}
steps:
  - say: Where is my order 1001?
    reply: {{has: [shipped]}}
"""


def starter(kind: str, name: str, project: str, draft: DraftCheck) -> str:
    if kind == "agents":
        return _AGENT.format(project=project)
    if kind == "functions":
        return _FUNCTION.format(name=unicodedata.normalize("NFKC", name))
    if kind == "processes":
        return _PROCESS
    agent = next(iter(draft.names["agents"]), "support")
    return _SCENARIO.format(agent=json.dumps(agent, ensure_ascii=False))
