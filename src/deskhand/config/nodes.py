"""The nodes of a process. A field typed `Any` or `str` may hold templates."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from deskhand import limits
from deskhand.config.base import Section
from deskhand.config.names import Name, parse_name
from deskhand.config.schemas import JsonSchema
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
    collection: Annotated[str, _unless_template(parse_name)]
    into: Annotated[str, _unless_template(parse_name)] | None = None
    own_only: bool = False
    key: Any = None
    value: Any = None
    ttl: Annotated[str, _unless_template(parse_lifetime)] | None = None
    customer: Any = None
    if_version: Any = None
    by: Any = None
    maximum: Any = None
    prefix: Any = None
    where: Any = None
    match: Literal["all", "any"] | None = None
    order_by: str | None = None
    descending: bool = False
    limit: Any = None
    cursor: Any = None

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
    message: str
    customer: Any = None
    conversation: str | None = None
    output_schema: JsonSchema | None = None


class FunctionNode(Section):
    name: str
    args: Any = None


class WebNode(Section):
    tool: Literal["browse_url", "recall_web", "web_search"]
    args: Any = None


class KnowledgeNode(Section):
    name: Name
    query: str


class HttpNode(Section):
    method: Annotated[
        Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] | None,
        BeforeValidator(lambda given: given.upper() if isinstance(given, str) else given),
    ] = None
    url: str
    headers: dict[str, Any] = Field(default_factory=dict)
    query: Any = None
    body: Any = Field(default=None, alias="json")


class SendNode(Section):
    channel: str
    to: Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given)]
    text: str
    buttons: Annotated[list[Any], Field(max_length=limits.BUTTONS_PER_MESSAGE)] | str | None = None


class HandoffNode(Section):
    reason: str
    conversation: str | None = None


class ApprovalNode(Section):
    question: str
    timeout: Annotated[str, _unless_template(parse_lifetime)] = "never"


class ConfirmNode(Section):
    question: str
    timeout: Annotated[str, _unless_template(parse_lifetime)] = "24h"


class IdentifyNode(Section):
    customer: Any
    lasts: Annotated[str, _unless_template(parse_lifetime)] = Field(default="24h", alias="for")


class WaitUntil(Section):
    until: Annotated[str, _unless_template(parse_time)]


_Wait = Annotated[
    Annotated[str, _unless_template(parse_duration), Tag("<for>")]
    | Annotated[WaitUntil, Tag("<until>")],
    Discriminator(lambda given: "<until>" if isinstance(given, dict | WaitUntil) else "<for>"),
]


class ProcessNode(Section):
    name: Name
    input: Any = None


class Retry(Section):
    attempts: int = Field(default=3, ge=1, le=100, strict=True)
    backoff: Duration = parse_duration("1s")


_KINDS = (
    *(
        "data",
        "agent",
        "function",
        "web",
        "knowledge",
        "http",
        "send",
        "hand_off",
        "if",
        "for_each",
    ),
    *("wait", "approval", "confirm", "identify", "transaction", "process", "stop", "fail"),
)
_PARTS_OF = {"then": "if", "else": "if", "do": "for_each"}
BRANCHES = (*_PARTS_OF, "transaction")
"""These keys of a node hold other nodes."""


class Node(Section):
    id: Annotated[str, AfterValidator(_node_id)] | None = None
    retry: Retry | None = None
    on_error: Literal["fail", "continue"] = "fail"

    data: DataNode | None = None
    agent: AgentNode | None = None
    function: FunctionNode | None = None
    web: WebNode | None = None
    knowledge: KnowledgeNode | None = None
    http: HttpNode | None = None
    send: SendNode | None = None
    hand_off: HandoffNode | None = None
    condition: Any = Field(default=None, alias="if")
    then: list["Node"] = Field(default_factory=list)
    otherwise: list["Node"] = Field(default_factory=list, alias="else")
    for_each: Any = None
    do: list["Node"] = Field(default_factory=list)
    wait: _Wait | None = None
    approval: ApprovalNode | None = None
    confirm: ConfirmNode | None = None
    identify: IdentifyNode | None = None
    transaction: list["Node"] = Field(default_factory=list, min_length=1)
    process: ProcessNode | None = None
    stop: Any = None
    fail: str | None = None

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
        """What stands after the node's kind, as the file has it."""
        name = "condition" if self.kind == "if" else self.kind
        return self.model_dump(include={name}, by_alias=True, exclude_unset=True)[self.kind]

    @property
    def branches(self) -> dict[str, list["Node"]]:
        lists = (self.then, self.otherwise, self.do, self.transaction)
        return dict(zip(BRANCHES, lists, strict=True))


Place = tuple[str | int, ...]


def walk(nodes: list[Node], place: Place = ("nodes",)) -> Iterator[tuple[Place, Node]]:
    """Every node with its place in the file, nested ones too."""
    for index, node in enumerate(nodes):
        yield (*place, index), node
        for name, branch in node.branches.items():
            yield from walk(branch, (*place, index, name))
