"""A model, and the questions that it answers."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from aogrid import _batch, _tables
from aogrid._native import Answer, Graph, Progress

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import Unpack

FilePath = str | os.PathLike[str]
Evidence = Mapping[Any, Any] | FilePath | None


class Options(TypedDict, total=False):
    """What every question takes. Most are options of `aogrid solve`."""

    likelihoods: Mapping[Any, Sequence[float] | Mapping[Any, float]] | None
    time_limit: float | str | None
    threads: int | None
    memory: int | str | None
    seed: int
    algorithm: str
    reduce: bool
    i_bound: int | None
    dovetail: int | None
    frontier: str | None
    confidence: float | None
    tolerance: float | None
    progress: Callable[[Progress], object] | None
    cluster: FilePath | None
    name: str
    priority: int


class Model:
    """A product of tables. It never changes, so any number of threads may share it."""

    __slots__ = ("_graph",)

    def __init__(
        self,
        factors: Iterable[_tables.Factor],
        states: Mapping[Any, Sequence[Any]] | None = None,
        *,
        log: bool = False,
    ) -> None:
        """Each factor is some variables, and an array with an axis for each of them, in order.

        `states` names the states of variables; those of the others are 0, 1 and so on.
        With `log`, the arrays hold natural logarithms. No table is normalised.
        """
        self._graph = _tables.graph(factors, states or {}, log)

    @classmethod
    def from_pgmpy(cls, model: Any) -> Model:
        """Copies a discrete Bayesian network, Markov network or factor graph."""
        return cls(*_tables.of_pgmpy(model))

    @classmethod
    def from_pyagrum(cls, model: Any) -> Model:
        """Copies a `BayesNet` or a `MarkovRandomField`."""
        return cls(*_tables.of_pyagrum(model))

    @property
    def states(self) -> dict[Any, list[Any]]:
        """Each variable with its states, in the model's order."""
        return self._graph.states()

    def __repr__(self) -> str:
        return f"<Model of {len(self.states)} variables>"

    def map(self, evidence: Evidence = None, **options: Unpack[Options]) -> Answer:
        """The most probable assignment of all variables."""
        return self._graph.solve("map", dict(options, evidence=evidence))

    def mmap(
        self, over: Iterable[Hashable], evidence: Evidence = None, **options: Unpack[Options]
    ) -> Answer:
        """The most probable assignment of the variables in `over`, with the others summed out."""
        return self._graph.solve("mmap", dict(options, evidence=evidence, over=_listed(over)))

    def pr(self, evidence: Evidence = None, **options: Unpack[Options]) -> Answer:
        """The probability of the evidence, or the partition function."""
        return self._graph.solve("pr", dict(options, evidence=evidence))

    def marginals(self, evidence: Evidence = None, **options: Unpack[Options]) -> Answer:
        """Each variable's distribution, given the evidence."""
        return self._graph.solve("mar", dict(options, evidence=evidence))

    def best(
        self,
        count: int,
        evidence: Evidence = None,
        *,
        over: Iterable[Hashable] | None = None,
        **options: Unpack[Options],
    ) -> Answer:
        """The `count` most probable assignments, of all variables or of those in `over`."""
        arguments = dict(options, evidence=evidence, over=_listed(over), best=count)
        return self._graph.solve("map" if over is None else "mmap", arguments)

    def batch(
        self,
        cases: pd.DataFrame,
        task: str = "mar",
        *,
        over: Iterable[Hashable] | None = None,
        evidence: Evidence = None,
        **options: Unpack[Options],
    ) -> _batch.Batch:
        """Answers `map`, `mmap`, `pr` or `mar` for each row. A missing value observes nothing."""
        task = "mar" if task == "marginals" else task
        if (task.lower() == "mmap") != (over is not None):
            raise ValueError("the task mmap and the argument `over` go together")
        arguments = dict(options, evidence=evidence, over=_listed(over))
        answer = self._graph.solve(task, dict(arguments, columns=_batch.columns(cases)))
        return _batch.frames(answer, task.lower(), self.states, cases.index)


def _listed(over: Iterable[Hashable] | None) -> Iterable[Hashable] | None:
    return [over] if isinstance(over, str) else over


def load(path: FilePath, *, format: str | None = None, table_order: str | None = None) -> Model:
    """Reads a model in any of aogrid's formats, compressed or not. It reads no evidence file."""
    Path(path).stat()  # Raises the error that Python programs expect of a missing file.
    model = Model.__new__(Model)
    model._graph = Graph.load(path, format, table_order)
    return model
