"""Marginal MAP: whether an answer is right, and how the runs compare with the peers'."""

import math
from collections.abc import Iterator
from typing import Any

from .checks import PEER_TOLERANCE, TOLERANCE, bounds, or_else
from .model import Model
from .runs import Result
from .sums import log10_sum

PROMPT_SECONDS = 1.0


def precision(value: float) -> float:
    """The reference solver prints six digits."""
    return max(PEER_TOLERANCE, abs(value) * 1e-5)


def check(result: Result, answer: dict[str, Any], model: Model) -> Iterator[str]:
    """Every fault of aogrid's JSON result. Notes in `result` whether it could be scored again."""
    status, assignment = answer["status"], answer["assignment"]
    lower, upper = bounds(answer)
    if lower > upper + TOLERANCE or (status == "solved" and not upper - lower <= TOLERANCE):
        yield f"{status}, but the bounds are {lower} and {upper}"
    for peer in result.peers:
        if peer.log10 is not None and peer.log10 > upper + precision(peer.log10):
            yield f"{status} with upper bound {upper}, but {peer.solver} reached {peer.log10}"
    if assignment is None:
        return
    if not _fits(assignment, model):
        yield "the assignment does not fit the model, the query or the evidence"
        return
    value = log10_sum(model, assignment)
    result.rescored = value is not None
    if value is not None:
        if value == -math.inf or not lower - TOLERANCE <= value <= upper + TOLERANCE:
            yield f"the assignment scores {value}, but the bounds are {lower} and {upper}"
        if abs(or_else(answer["log10"], value) - value) > TOLERANCE:
            yield f"log10 is {answer['log10']}, but the assignment scores {value}"
    for peer in result.peers:
        if (bound := peer.bound) is not None and lower > bound + precision(bound):
            message = f"the lower bound {lower} is above {peer.solver}'s upper bound {bound}"
            if result.rescored:
                result.refutations.append(message)
            else:
                yield message


def groups(results: list[Result]) -> dict[str, list[Result]]:
    """The instances that fall short in each way."""

    def is_late(result: Result) -> bool:
        return not any(
            point.seconds <= PROMPT_SECONDS and None not in (point.lower, point.upper)
            for point in result.trace
        )

    def is_looser(result: Result) -> bool:
        ours = or_else(result.ours.upper_log10, math.inf)
        theirs = (peer.bound for peer in result.peers)
        return any(bound is not None and ours > bound + precision(bound) for bound in theirs)

    return {
        "no answer or no finite bound within 1 s": list(filter(is_late, results)),
        "upper bound looser than a peer's": list(filter(is_looser, results)),
        "not scored again": [result for result in results if not result.rescored],
    }


def _fits(assignment: list[int | None], model: Model) -> bool:
    given = {var: state for var, state in enumerate(assignment) if state is not None}
    return (
        len(assignment) == len(model.domains)
        and set(given) == {*(model.query or []), *model.evidence}
        and all(0 <= state < model.domains[var] for var, state in given.items())
        and model.evidence.items() <= given.items()
    )
