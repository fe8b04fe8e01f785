"""What differs from one task to another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from . import checks, mmap, pr
from .model import Model
from .runs import Result


@dataclass(frozen=True)
class Task:
    # The faults of one JSON result.
    check: Callable[[Result, dict[str, Any], Model], Iterator[str]]
    # More lists of instances for the summary.
    groups: Callable[[list[Result]], dict[str, list[Result]]]
    # How far a peer's recorded value may be off.
    precision: Callable[[float], float]
    # The corpus instances that it runs on.
    folder: str
    # What running the peers needs. Without any, there are only their recorded runs.
    packages: tuple[str, ...] = ()
    # More lines for the summary.
    figures: Callable[[list[Result]], list[str]] = lambda _: []

    @property
    def is_sum(self) -> bool:
        return self.folder == "pr"


_SUM_PEERS = ("numpy", "cotengra", "cotengrust", "pyganak")

TASKS = {
    "map": Task(
        lambda result, answer, model: checks.faults(answer, model, result.peers),
        lambda _: {},
        lambda _: checks.TOLERANCE,
        "map",
        ("pytoulbar2",),
    ),
    "mmap": Task(mmap.check, mmap.groups, mmap.precision, "mmap"),
    "pr": Task(pr.check, pr.groups, lambda _: checks.TOLERANCE, "pr", _SUM_PEERS, pr.figures),
    "mar": Task(pr.check, pr.groups, lambda _: checks.TOLERANCE, "pr"),
}
