"""A new file of the draft: its path, and the example that it starts with."""

import json
import keyword
import unicodedata

from deskhand.config.folder import ENDINGS, SCENARIOS_FOLDER
from deskhand.config.names import parse_name
from deskhand.errors import InvalidArguments, NotFound
from deskhand.project.draft_check import DraftCheck
from deskhand.project.references import name_of

KINDS = (*ENDINGS, SCENARIOS_FOLDER)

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


def new_path(kind: str, name: str) -> str:
    if kind not in KINDS:
        raise NotFound(f"The draft has no folder {kind!r:.80}.")
    try:
        name = parse_name(name)
    except ValueError as error:
        raise InvalidArguments(str(error)) from None
    if name.startswith("__"):
        raise InvalidArguments("A file whose name starts with __ is not read. Choose another.")
    if kind != "functions":
        return f"{kind}/{name}.yaml"
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InvalidArguments(
            f"{name!r} cannot name a function. Start with a letter, use letters, digits and '_', "
            "and avoid Python's own words."
        )
    return f"{kind}/{name}.py"


def free_path(kind: str, name: str, files: dict[str, bytes]) -> str:
    file = new_path(kind, name)
    # Some disks do not tell the cases apart.
    wanted = name_of(file).casefold()
    for other in files:
        if other.startswith(f"{kind}/") and name_of(other).casefold() == wanted:
            raise InvalidArguments(f"The draft has {other} already. Choose another name.")
    return file
