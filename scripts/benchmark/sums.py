"""Sums over the variables that an assignment leaves out, by plain variable elimination."""

import math
from collections.abc import Sequence

from .model import Model

# A few seconds of Python.
MOST_ENTRIES = 2_000_000

# A scope, and log10 weights with its last variable changing fastest.
Table = tuple[list[int], list[float]]


def log10_sum(model: Model, assignment: Sequence[int | None]) -> float | None:
    """The value of a partial assignment that fits the model, or None if the sum is too wide."""
    sizes = model.domains
    tables = [
        _conditioned(scope, words, sizes, assignment)
        for scope, words in zip(model.scopes, model.tables, strict=True)
    ]
    order = _order([var for var, state in enumerate(assignment) if state is None], tables, sizes)
    if order is None:
        return None
    for var in order:
        bucket = [table for table in tables if var in table[0]]
        tables = [table for table in tables if var not in table[0]]
        kept = sorted({other for scope, _ in bucket for other in scope} - {var})
        joint = [0.0] * math.prod(sizes[other] for other in [*kept, var])
        for scope, values in bucket:
            places = _places([*kept, var], _strides(scope, sizes), sizes, 0)
            joint = [total + values[place] for total, place in zip(joint, places, strict=True)]
        starts = range(0, len(joint), sizes[var])
        tables.append((kept, [_add(joint[at : at + sizes[var]]) for at in starts]))
    return sum(values[0] for _, values in tables)


def _order(summed: list[int], tables: list[Table], sizes: list[int]) -> list[int] | None:
    """The smallest bucket first."""
    buckets = {var: {var} for var in summed}
    for scope, _ in tables:
        for var in scope:
            buckets[var].update(scope)
    order, total = [], 0
    while buckets:
        entries, var = min(
            (math.prod(sizes[other] for other in bucket), var) for var, bucket in buckets.items()
        )
        total += entries
        if total > MOST_ENTRIES:
            return None
        context = buckets.pop(var) - {var}
        for other in context:
            buckets[other] = (buckets[other] | context) - {var}
        order.append(var)
    return order


def _conditioned(
    scope: list[int], words: list[bytes], sizes: list[int], assignment: Sequence[int | None]
) -> Table:
    strides = _strides(scope, sizes)
    free = [var for var in scope if assignment[var] is None]
    start = sum((assignment[var] or 0) * strides[var] for var in scope)
    weights = (float(words[place]) for place in _places(free, strides, sizes, start))
    return free, [math.log10(weight) if weight else -math.inf for weight in weights]


def _strides(scope: list[int], sizes: list[int]) -> dict[int, int]:
    return {var: math.prod(sizes[v] for v in scope[at + 1 :]) for at, var in enumerate(scope)}


def _places(scope: list[int], strides: dict[int, int], sizes: list[int], start: int) -> list[int]:
    places = [start]
    for var in scope:
        steps = [state * strides.get(var, 0) for state in range(sizes[var])]
        places = [place + step for place in places for step in steps]
    return places


def _add(values: list[float]) -> float:
    top = max(values)
    return top if top == -math.inf else top + math.log10(sum(10 ** (v - top) for v in values))
