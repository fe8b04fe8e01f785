"""Sums and marginals: whether an answer is right, and how far off the estimates are."""

import math
from collections.abc import Iterator
from decimal import Decimal
from statistics import fmean, median
from typing import Any

from .checks import TOLERANCE, bounds, or_else
from .model import Model
from .runs import Result

PROMPT_SECONDS = 2.0


def _half_digit(printed: str) -> float:
    """How far rounding may have moved a number, with a little room for the peer's arithmetic."""
    return 0.51 * 10.0 ** int(Decimal(printed).as_tuple().exponent)


def _references(result: Result) -> list[tuple[str, float, float]]:
    """Each exact value known, after its source and before its precision."""
    exact = [run for run in result.peers if run.proved and run.log10 is not None]
    known = [(run.solver, or_else(run.log10, 0), TOLERANCE) for run in exact]
    if published := result.published:
        known.append(("the published value", float(published), max(_half_digit(published), 1e-9)))
    return known


def check(result: Result, answer: dict[str, Any], _: Model) -> Iterator[str]:
    """Every fault of aogrid's JSON result."""
    lower, upper = bounds(answer)
    if answer["status"] == "solved" and not lower == answer["log10"] == upper:
        yield f"solved, but the value {answer['log10']} has the bounds {lower} and {upper}"
    for source, value, precision in _references(result):
        if not lower - precision <= value <= upper + precision:
            yield f"the bounds are {lower} and {upper}, but {source} gives {value}"
        if interval := answer["confidence"]:
            least = or_else(interval["lower_log10"], -math.inf)
            most = or_else(interval["upper_log10"], math.inf)
            result.covered &= least - precision <= value <= most + precision
    if answer["status"] == "solved" and answer["marginals"] and result.marginals:
        yield from _marginal_faults(answer["marginals"], result.marginals)
        result.rescored = True


def _marginal_faults(marginals: list[list[float]], published: str) -> Iterator[str]:
    words = iter(published.split()[2:])
    for var, marginal in enumerate(marginals):
        printed = [next(words) for _ in range(int(next(words)))]
        for ours, theirs in zip(marginal, printed, strict=True):
            # Six significant digits are printed, less any trailing zeros.
            digits = f"{float(theirs):.5e}"
            if abs(ours - float(theirs)) > (_half_digit(digits) if float(theirs) else 1e-300):
                yield f"variable {var} has the marginal {marginal}, but {printed} is published"
                return


def groups(results: list[Result]) -> dict[str, list[Result]]:
    def is_late(result: Result) -> bool:
        return or_else(result.stats.get("first_answer_seconds"), math.inf) > PROMPT_SECONDS

    return {
        "no value or estimate within 2 s": list(filter(is_late, results)),
        "interval misses the true value": [each for each in results if not each.covered],
        "marginals agree with the published ones": [each for each in results if each.rescored],
    }


def error(result: Result, log10: float | None) -> float | None:
    """The absolute error in log10, which is infinite without a value, if the truth is known."""
    truth = min(_references(result), key=lambda known: known[2], default=None)
    return None if truth is None else abs(or_else(log10, -math.inf) - truth[1])


def figures(results: list[Result]) -> list[str]:
    """The errors of aogrid and of each peer that estimates, where both can be measured."""
    lines = []
    unproved = (run for each in results for run in each.recorded if not run.proved)
    for solver in sorted({run.solver for run in unproved if run.log10 is not None}):
        pairs = [
            (ours, theirs)
            for each in results
            for run in each.recorded
            if run.solver == solver and run.log10 is not None
            if (ours := error(each, each.ours.log10)) is not None
            if (theirs := error(each, run.log10)) is not None
        ]
        for name, errors in zip(["aogrid", solver], zip(*pairs, strict=True), strict=False):
            summary = f"mean {fmean(errors):.4g}, median {median(errors):.4g} ({len(errors)})"
            lines.append(f"absolute error of {name}: {summary}")
    return lines
