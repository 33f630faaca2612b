"""How scenarios went."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Speaker = Literal["customer", "agent", "call", "approval", "run", "sent"]


@dataclass(frozen=True)
class Failure:
    step: int | None
    """Steps count from 1. It is None for what comes before or after them."""
    line: int
    expected: str
    got: str


@dataclass(frozen=True)
class Line:
    """One line of a transcript."""

    who: Speaker
    text: str


@dataclass
class Attempt:
    """One playing of a scenario."""

    failures: list[Failure] = field(default_factory=list)
    transcript: list[Line] = field(default_factory=list)
    seconds: float = 0.0
    tokens: int = 0
    cost: float | None = 0.0
    """It is in US dollars, and None if a model's price is not known."""

    def charge(self, tokens: int, cost: float | None) -> None:
        self.tokens += tokens
        self.cost = total_cost([self.cost, cost if tokens else 0.0])

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Attempt":
        failures = [Failure(**each) for each in stored["failures"]]
        transcript = [Line(**each) for each in stored["transcript"]]
        return cls(failures, transcript, stored["seconds"], stored["tokens"], stored["cost"])


@dataclass(frozen=True)
class Result:
    name: str
    file: str
    attempts: list[Attempt]

    @property
    def passes(self) -> int:
        return sum(not attempt.failures for attempt in self.attempts)

    @property
    def passed(self) -> bool:
        return self.passes == len(self.attempts)

    @property
    def shown(self) -> Attempt:
        """Return the first attempt that failed, or else the last."""
        return next((each for each in self.attempts if each.failures), self.attempts[-1])

    @property
    def seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.attempts)

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "file": self.file,
            "passed": self.passed,
            "passes": self.passes,
            "attempts": [asdict(attempt) for attempt in self.attempts],
        }


@dataclass(frozen=True)
class Report:
    results: list[Result]
    seconds: float

    @property
    def failed(self) -> list[Result]:
        return [result for result in self.results if not result.passed]

    @property
    def tokens(self) -> int:
        return sum(each.tokens for result in self.results for each in result.attempts)

    @property
    def cost(self) -> float | None:
        return total_cost(each.cost for result in self.results for each in result.attempts)

    def to_json(self) -> dict[str, Any]:
        return {
            "passed": len(self.results) - len(self.failed),
            "failed": len(self.failed),
            "seconds": round(self.seconds, 3),
            "tokens": self.tokens,
            "cost": self.cost,
            "scenarios": [result.to_json() for result in self.results],
        }


def total_cost(costs: Iterable[float | None]) -> float | None:
    listed = list(costs)
    return None if None in listed else sum(cost or 0.0 for cost in listed)
