"""Times the installed Python package beside pyAgrum and pgmpy, on one thread."""

import argparse
import contextlib
import itertools
import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import aogrid
import pyagrum as gum

from benchmark import networks

Evidence = dict[Any, Any]
Query = Callable[[Evidence], object]
SINGLES = 20
# pgmpy's MAP query builds the joint table of all unobserved variables.
LARGEST_PGMPY_JOINT = 1e7


def mean_seconds(
    query: Query, cases: list[Evidence], budget: float
) -> tuple[float, list[Evidence]]:
    """Goes round the cases until the budget is spent. Also returns those that it answered."""
    times: list[float] = []
    answered: list[Evidence] = []
    for turn, evidence in enumerate(itertools.cycle(cases)):
        if sum(times) > budget or (turn == len(cases) and not answered):
            break
        started = time.perf_counter()
        # pyAgrum's MAP query fails on some evidence.
        with contextlib.suppress(gum.FatalError):
            query(evidence)
            times.append(time.perf_counter() - started)
            answered += [evidence] if turn < len(cases) else []
    return statistics.fmean(times or [math.nan]), answered


def pyagrum_queries(net: Any, task: str) -> list[Query]:
    """With an engine for each query, and with one for all."""
    kept, names = gum.LazyPropagation(net), net.names()

    def ask(engine: Any, evidence: Evidence) -> object:
        engine.setNumberOfThreads(1)
        engine.setEvidence(evidence)
        if task == "map":
            return engine.mpe()
        engine.makeInference()
        return [engine.posterior(name) for name in names if name not in evidence]

    return [lambda it: ask(gum.LazyPropagation(net), it), lambda it: ask(kept, it)]


def pgmpy_seconds(net: Any, task: str, cases: list[Evidence], budget: float) -> float | None:
    """Marginals take a query each, so some are timed and the time is scaled to all."""
    from pgmpy.inference import VariableElimination

    engine, names = VariableElimination(networks.in_pgmpy(net)), sorted(net.names())
    cases = [evidence for evidence in cases if len(evidence) < len(names)]
    if task == "map":
        if net.log10DomainSize() > math.log10(LARGEST_PGMPY_JOINT):
            return None
        return mean_seconds(
            lambda it: engine.map_query(evidence=it, show_progress=False), cases, budget
        )[0]
    turns = itertools.count()

    def one_marginal(evidence: Evidence) -> object:
        free = [name for name in names if name not in evidence]
        return engine.query([free[7 * next(turns) % len(free)]], evidence, show_progress=False)

    free = statistics.mean(len(names) - len(evidence) for evidence in cases)
    return free * mean_seconds(one_marginal, cases, budget)[0]


def measure(name: str, task: str, options: argparse.Namespace) -> list[float | None]:
    """Seconds for a case: aogrid alone and in a batch, then pyAgrum and pgmpy."""
    model, net = aogrid.load(networks.path_of(name)), networks.in_pyagrum(name)
    table = networks.random_cases(net, options.cases, options.seed)
    cases = [networks.evidence_of(table, row) for row in range(SINGLES)]
    timed = [mean_seconds(it, cases, options.seconds) for it in pyagrum_queries(net, task)]
    theirs, cases = min(timed, key=lambda it: it[0] if it[1] else math.inf)
    if not cases:
        return [0, None, None, None, None]

    def ours(evidence: Evidence) -> object:
        if task == "map":
            return model.map(evidence, threads=1).assignment
        return model.marginals(evidence, threads=1).marginals

    single, _ = mean_seconds(ours, cases, options.seconds / 2)
    rows = table[: max(SINGLES, int(options.batch_seconds / single))]
    started = time.perf_counter()
    statuses = model.batch(rows, task, threads=1).summary.status
    batch = (time.perf_counter() - started) / len(rows)
    if set(statuses) != {"solved"}:
        raise RuntimeError(f"{name}: a case that was sampled from the network is not solved")
    pgmpy = None if options.no_pgmpy else pgmpy_seconds(net, task, cases, options.seconds)
    return [len(rows), single, batch, theirs, pgmpy]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=networks.NAMES)
    parser.add_argument("--cases", type=int, default=10_000, help="rows of a batch")
    parser.add_argument("--seconds", type=float, default=0.3, help="for each mean over queries")
    parser.add_argument("--batch-seconds", type=float, default=120, help="cut longer batches")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-pgmpy", action="store_true")
    options = parser.parse_args()
    for task in ["mar", "map"]:
        print(
            f"{task:12}{'rows':>8}",
            *(f"{it:>12}" for it in ["single µs", "batch", "pyAgrum", "pgmpy"]),
        )
        lines = []
        for name in options.names:
            rows, *seconds = measure(name, task, options)
            lines.append(seconds)
            shown = (f"{1e6 * it:12.1f}" if it else f"{'-':>12}" for it in seconds)
            print(f"{name:12}{rows:8}", *shown, flush=True)
        for (own, kind), (peer, who) in itertools.product(
            [(0, "single"), (1, "batch")], [(2, "pyAgrum"), (3, "pgmpy")]
        ):
            ratios = [theirs / ours for it in lines if (theirs := it[peer]) and (ours := it[own])]
            if ratios:
                mean, count = statistics.geometric_mean(ratios), len(ratios)
                print(f"{kind} against {who}: {mean:.1f} times on {count}, least {min(ratios):.1f}")


if __name__ == "__main__":
    main()
