"""The nodes of a process. A field typed `Any` or `str` may hold templates."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from deskhand import limits
from deskhand.config.base import Section
from deskhand.config.names import Name, parse_name
from deskhand.config.schemas import JsonSchema
from deskhand.config.short_forms import NUMBER_AS_TEXT
from deskhand.config.times import parse_time
from deskhand.config.units import Duration, parse_duration, parse_lifetime


def is_template(text: object) -> bool:
    return isinstance(text, str) and ("{{" in text or "{%" in text)


def _unless_template(check: Any) -> BeforeValidator:
    """Check now what is written out. What a template yields is checked when the node runs."""

    def checked(given: Any) -> Any:
        if not is_template(given):
            check(given)
        return given

    return BeforeValidator(checked)


def _node_id(name: str) -> str:
    if not name.isidentifier():
        raise ValueError(f"Templates could not name {name!r}. Use letters, digits and '_'.")
    return name


_WRITING = {"ttl", "customer"}
_PAGING = {"prefix", "limit", "cursor"}
# For each op: the arguments that it needs, and those that it may have.
_DATA_ARGUMENTS: dict[str, tuple[set[str], set[str]]] = {
    "get": ({"key"}, set()),
    "set": ({"key", "value"}, {*_WRITING, "if_version"}),
    "claim": ({"key"}, {*_WRITING, "value"}),
    "delete": ({"key"}, {"if_version"}),
    "merge": ({"key", "value"}, {*_WRITING, "if_version"}),
    "increment": ({"key"}, {*_WRITING, "by", "maximum"}),
    "take": ({"into"}, {*_WRITING, "value", "prefix"}),
    "list": (set(), _PAGING),
    "query": (set(), {*_PAGING, "where", "match", "order_by", "descending"}),
    "count": (set(), {"prefix", "where", "match"}),
}


class DataNode(Section):
    op: Literal[
        "get", "set", "claim", "take", "delete", "merge", "increment", "list", "query", "count"
    ]
    """The operation on records."""
    collection: Annotated[str, _unless_template(parse_name)]
    """The collection to work on. For `take`, it is the pool."""
    into: Annotated[str, _unless_template(parse_name)] | None = None
    """`take` claims a free key of the pool in this collection."""
    own_only: bool = False
    """Only the customer's own records can be reached."""
    key: Any = None
    """The record's key."""
    value: Any = None
    """What to save."""
    ttl: Annotated[str, _unless_template(parse_lifetime)] | None = None
    """The record's lifetime."""
    customer: Any = None
    """Whose record it is."""
    if_version: Any = None
    """The write is refused unless the record has this version."""
    by: Any = None
    """What `increment` adds."""
    maximum: Any = None
    """`increment` does not go past this."""
    prefix: Any = None
    """Only keys that begin with this count."""
    where: Any = None
    """The conditions on fields."""
    match: Literal["all", "any"] | None = None
    """Whether all of the conditions must hold, or any."""
    order_by: str | None = None
    """The field to sort by."""
    descending: bool = False
    """Sorts from the largest."""
    limit: Any = None
    """The most results on one page."""
    cursor: Any = None
    """Goes on from an earlier page."""

    @property
    def writes(self) -> bool:
        return self.op not in ("get", "list", "query", "count")

    @property
    def target(self) -> str:
        """Return the collection that the node writes, if it does. A `take` only reads its pool."""
        return self.into or self.collection

    @model_validator(mode="after")
    def _fits_its_op(self) -> Self:
        needed, optional = _DATA_ARGUMENTS[self.op]
        given = self.model_fields_set - {"op", "collection", "own_only"}
        if missing := needed - given:
            raise ValueError(f"'{self.op}' needs: {', '.join(sorted(missing))}.")
        if extra := given - needed - optional:
            raise ValueError(
                f"'{self.op}' does not take: {', '.join(sorted(extra))}. "
                f"It takes: {', '.join(sorted(needed | optional))}."
            )
        return self


class AgentNode(Section):
    name: Name
    """The agent to ask."""
    message: str
    """What it is asked."""
    customer: Any = None
    """The customer for whom it acts."""
    conversation: str | None = None
    """The conversation to continue."""
    output_schema: JsonSchema | None = None
    """The JSON Schema that its answer must fit."""


class FunctionNode(Section):
    name: str
    """A file in `functions/`."""
    args: Any = None
    """Its arguments, by name."""


class WebNode(Section):
    tool: Literal["browse_url", "recall_web", "web_search"]
    """The web tool to call."""
    args: Any = None
    """The tool's arguments."""


class KnowledgeNode(Section):
    name: Name
    """The knowledge to search."""
    query: str
    """What to search for."""


_Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]


class HttpNode(Section):
    method: Annotated[
        _Method | None,
        BeforeValidator(
            lambda given: given.upper() if isinstance(given, str) else given,
            json_schema_input_type=_Method | str | None,
        ),
    ] = None
    """The request's method."""
    url: str
    """The address to call."""
    headers: dict[str, Any] = Field(default_factory=dict)
    """The request's headers. Write a secret as ${NAME}."""
    query: Any = None
    """The parameters to add to the address."""
    body: Any = Field(default=None, alias="json")
    """The request's body."""


class SendNode(Section):
    channel: str
    """The channel to write through."""
    to: Annotated[str, NUMBER_AS_TEXT]
    """A customer's id, or a chat's."""
    text: str
    """The message, in Markdown."""
    buttons: Annotated[list[Any], Field(max_length=limits.BUTTONS_PER_MESSAGE)] | str | None = None
    """The labels of buttons. A pressed one is the customer's next message."""


class HandoffNode(Section):
    reason: str
    """The staff are shown this."""
    conversation: str | None = None
    """By default it is the run's own."""


class ApprovalNode(Section):
    question: str
    """The staff are asked this."""
    timeout: Annotated[str, _unless_template(parse_lifetime)] = "never"
    """How long to wait for their answer."""


class ConfirmNode(Section):
    question: str
    """The customer is asked this, word for word."""
    timeout: Annotated[str, _unless_template(parse_lifetime)] = "24h"
    """How long to wait for their answer."""


class IdentifyNode(Section):
    customer: Any
    """Who the conversation's customer has proved to be."""
    lasts: Annotated[str, _unless_template(parse_lifetime)] = Field(default="24h", alias="for")
    """How long that holds."""


class WaitUntil(Section):
    until: Annotated[str, _unless_template(parse_time)]
    """The time to wait for, such as 2027-03-01 09:30."""


_Wait = Annotated[
    Annotated[str, _unless_template(parse_duration), Tag("<for>")]
    | Annotated[WaitUntil, Tag("<until>")],
    Discriminator(lambda given: "<until>" if isinstance(given, dict | WaitUntil) else "<for>"),
]


class ProcessNode(Section):
    name: Name
    """The process to run."""
    input: Any = None
    """Its input."""


class Retry(Section):
    attempts: int = Field(default=3, ge=1, le=100, strict=True)
    """The most tries in all."""
    backoff: Duration = parse_duration("1s")
    """The pause before the second try."""


_KINDS = (
    *("data", "agent", "function", "web", "knowledge", "http", "send", "hand_off"),
    *("if", "for_each", "wait", "approval", "confirm", "identify", "transaction"),
    *("process", "stop", "fail"),
)
_PARTS_OF = {"then": "if", "else": "if", "do": "for_each"}
BRANCHES = (*_PARTS_OF, "transaction")
"""These keys of a node hold other nodes."""


class Node(Section):
    id: Annotated[str, AfterValidator(_node_id)] | None = None
    """Templates read the node's result by this name."""
    retry: Retry | None = None
    """Tries the node again if it fails."""
    on_error: Literal["fail", "continue"] = "fail"
    """Whether the run fails with the node, or goes on."""

    data: DataNode | None = None
    """Reads or writes records."""
    agent: AgentNode | None = None
    """Asks an agent."""
    function: FunctionNode | None = None
    """Calls a function."""
    web: WebNode | None = None
    """Reads or searches the web."""
    knowledge: KnowledgeNode | None = None
    """Searches a knowledge."""
    http: HttpNode | None = None
    """Makes an HTTP request."""
    send: SendNode | None = None
    """Sends a message through a channel."""
    hand_off: HandoffNode | None = None
    """Hands a conversation to a person."""
    condition: Any = Field(default=None, alias="if")
    """Runs `then` if this is true, and otherwise `else`."""
    then: list["Node"] = Field(default_factory=list)
    """These run if the condition is true."""
    otherwise: list["Node"] = Field(default_factory=list, alias="else")
    """These run if the condition is false."""
    for_each: Any = None
    """Runs `do` for each item of this list."""
    do: list["Node"] = Field(default_factory=list)
    """These run for each item."""
    wait: _Wait | None = None
    """Waits for a duration, or until a time."""
    approval: ApprovalNode | None = None
    """Waits for the staff to approve or reject."""
    confirm: ConfirmNode | None = None
    """Waits for the customer to say yes or no."""
    identify: IdentifyNode | None = None
    """Says who the conversation's customer is."""
    transaction: list["Node"] = Field(default_factory=list, min_length=1)
    """The writes of these nodes are saved together, or not at all."""
    process: ProcessNode | None = None
    """Runs another process."""
    stop: Any = None
    """Ends the run with this output."""
    fail: str | None = None
    """Fails the run with this message."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = self._given_keys()
        kinds = [kind for kind in _KINDS if kind in given]
        if len(kinds) > 1:
            raise ValueError(
                f"This node is both {' and '.join(kinds)}. Start each with its own '-'."
            )
        for part, kind in _PARTS_OF.items():
            if part in given and kinds != [kind]:
                raise ValueError(f"'{part}' belongs in the same node as '{kind}'.")
        if not kinds:
            raise ValueError(f"A node needs one of: {', '.join(_KINDS)}.")
        if kinds[0] in _PARTS_OF.values() and not (self.then or self.otherwise or self.do):
            raise ValueError(f"'{kinds[0]}' needs '{'then' if kinds == ['if'] else 'do'}'.")
        return self

    def _given_keys(self) -> set[str]:
        fields = type(self).model_fields
        return {fields[name].alias or name for name in self.model_fields_set}

    @property
    def kind(self) -> str:
        return next(iter(self._given_keys().intersection(_KINDS)))

    @property
    def written(self) -> Any:
        """Return what stands after the node's kind, as the file has it."""
        name = "condition" if self.kind == "if" else self.kind
        return self.model_dump(include={name}, by_alias=True, exclude_unset=True)[self.kind]

    @property
    def branches(self) -> dict[str, list["Node"]]:
        lists = (self.then, self.otherwise, self.do, self.transaction)
        return dict(zip(BRANCHES, lists, strict=True))


Place = tuple[str | int, ...]


def walk(nodes: list[Node], place: Place = ("nodes",)) -> Iterator[tuple[Place, Node]]:
    """Yield every node with its place in the file, nested ones too."""
    for index, node in enumerate(nodes):
        yield (*place, index), node
        for name, branch in node.branches.items():
            yield from walk(branch, (*place, index, name))
