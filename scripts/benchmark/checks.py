"""Whether an answer is right."""

import math
from collections.abc import Iterator
from typing import Any

from .model import Model
from .runs import Run

# `solved` allows 1e-6 between the bounds, and recorded values are rounded to six decimals.
TOLERANCE = 2e-6
# Peers round their costs, so their optima may fall short of the true one by this much.
PEER_TOLERANCE = 1e-4


def faults(answer: dict[str, Any], model: Model, peers: list[Run]) -> Iterator[str]:
    """Every way in which aogrid's JSON result contradicts the model, itself or a peer."""
    status, assignment = answer["status"], answer["assignment"]
    value = -math.inf if assignment is None else model.log10(assignment)
    claimed = or_else(answer["log10"], -math.inf)
    lower, upper = bounds(answer)

    if assignment is not None and value == -math.inf:
        yield "the assignment is malformed, impossible or against the evidence"
    if not math.isclose(claimed, value, rel_tol=0, abs_tol=TOLERANCE):
        yield f"log10 is {claimed}, but the assignment scores {value}"
    if lower > value + TOLERANCE or value > upper + TOLERANCE:
        yield f"the value {value} does not fit the bounds {lower} and {upper}"
    if status == "solved" and not upper - value <= TOLERANCE:
        yield f"solved, but the value is {value} and the upper bound {upper}"
    for peer in peers:
        if or_else(peer.log10, -math.inf) > upper + TOLERANCE:
            yield f"{status} with upper bound {upper}, but {peer.solver} reached {peer.log10}"


def refutations(answer: dict[str, Any], model: Model, peers: list[Run]) -> Iterator[str]:
    """The peers' proofs that aogrid's assignment, as scored here, shows to be wrong."""
    if answer["assignment"] is not None:
        value = model.log10(answer["assignment"])
        for peer in peers:
            if refutes(value, peer):
                yield f"{peer.solver}'s proof is refuted: the assignment scores {value:.6f}"


def refutes(value: float, peer: Run) -> bool:
    """Whether an assignment of this value shows a peer's proof or bound to be wrong."""
    bound = or_else(peer.log10, -math.inf) if peer.proved else or_else(peer.upper_log10, math.inf)
    return value > bound + PEER_TOLERANCE


def bounds(answer: dict[str, Any]) -> tuple[float, float]:
    """The certain bounds of a JSON result, infinite where it has none."""
    infeasible = answer["status"] == "infeasible"
    upper = -math.inf if infeasible else or_else(answer["upper_log10"], math.inf)
    return or_else(answer["lower_log10"], -math.inf), upper


def or_else(value: float | None, default: float) -> float:
    return default if value is None else value
