"""What solvers reached on an instance."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Run:
    solver: str
    proved: bool
    seconds: float
    log10: float | None
    upper_log10: float | None = None
    flags: str = ""

    @property
    def bound(self) -> float | None:
        """The log10 that it claims no assignment exceeds."""
        return self.log10 if self.proved else self.upper_log10


@dataclass(frozen=True)
class Point:
    """The bounds in log10 at one moment."""

    seconds: float
    lower: float | None
    upper: float | None


@dataclass
class Result:
    name: str
    family: str
    ours: Run
    status: str
    stats: dict[str, Any]
    recorded: list[Run]
    live: Run | None = None
    # Recorded times say nothing about a shuffled or generated model.
    against_live: bool = False
    faults: list[str] = field(default_factory=list)
    # Faults of the peers, not of aogrid.
    refutations: list[str] = field(default_factory=list)
    trace: list[Point] = field(default_factory=list)
    # Whether a sum was narrow enough to be done again here, or marginals could be checked.
    rescored: bool = False
    # The sum and the marginals, as they were printed.
    published: str = ""
    marginals: str = ""
    # Whether the confidence interval, if there is one, holds the true sum.
    covered: bool = True

    @property
    def peers(self) -> list[Run]:
        return self.recorded + ([self.live] if self.live else [])

    @property
    def rivals(self) -> list[Run]:
        """The runs whose times aogrid's is measured against."""
        return [self.live] if self.against_live and self.live else self.recorded

    @property
    def best_peer(self) -> Run | None:
        return soonest_proof(self.rivals)

    @property
    def best_peer_log10(self) -> float | None:
        return max((run.log10 for run in self.peers if run.log10 is not None), default=None)


def soonest_proof(runs: Iterable[Run]) -> Run | None:
    return min((run for run in runs if run.proved), key=lambda run: run.seconds, default=None)
