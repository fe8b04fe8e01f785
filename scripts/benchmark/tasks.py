"""What differs from one task to another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from . import checks, mmap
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


TASKS = {
    "map": Task(
        lambda result, answer, model: checks.faults(answer, model, result.peers),
        lambda _: {},
        lambda _: checks.TOLERANCE,
    ),
    "mmap": Task(mmap.check, mmap.groups, mmap.precision),
}
