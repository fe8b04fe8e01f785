"""From arrays, and from other libraries' models, to tables.

NumPy is imported where it is used, since the `aogrid` command would otherwise wait for it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from aogrid._native import Graph

Factor = tuple[Sequence[Hashable], Any]
Parts = tuple[list[Factor], dict[Any, list[Any]]]


def graph(factors: Iterable[Factor], named: Mapping[Any, Sequence[Any]], log: bool) -> Graph:
    import numpy as np

    states = {variable: list(labels) for variable, labels in named.items()}
    tables = []
    for number, (variables, weights) in enumerate(factors):
        scope = [variables] if isinstance(variables, str) else list(variables)
        table = np.asarray(weights, dtype=np.float64)
        if table.ndim != len(scope):
            raise ValueError(f"factor {number} has {len(scope)} variables, but {table.ndim} axes")
        for variable, size in zip(scope, table.shape, strict=True):
            if variable not in states:
                states[variable] = list(range(size))
            elif (known := len(states[variable])) != size:
                raise ValueError(f"{variable!r} has {known} states, but {size} in factor {number}")
        if not ((table < np.inf) & (log | (table >= 0))).all():
            raise ValueError(f"factor {number} has a weight that is negative, infinite or NaN")
        tables.append((scope, table.tobytes(order="C")))
    used = {variable for scope, _ in tables for variable in scope}
    for variable, labels in states.items():
        if variable not in used:
            raise ValueError(f"{variable!r} has states, but is in no factor")
        if any(label is None or label != label for label in labels):
            raise ValueError(f"a state of {variable!r} is None or NaN, which mean no observation")
    places = {variable: place for place, variable in enumerate(states)}
    numbered = [([places[variable] for variable in scope], data) for scope, data in tables]
    return Graph(list(states.items()), numbered, log)


def of_pgmpy(model: Any) -> Parts:
    import numpy as np

    is_bayesian = hasattr(model, "get_cpds")
    tables = model.get_cpds() if is_bayesian else model.get_factors()
    if not all(hasattr(table, "state_names") and hasattr(table, "values") for table in tables):
        raise ValueError("only discrete models with tabular factors are supported")
    states: dict[Any, list[Any]] = {}
    if is_bayesian:
        own = {table.variable: table for table in tables}
        for variable in model.nodes():
            if variable not in own:
                raise ValueError(f"variable {variable!r} has no CPD")
            states[variable] = list(own[variable].state_names[variable])
    factors: list[Factor] = []
    for table in tables:
        weights = np.asarray(table.values)
        for axis, variable in enumerate(table.variables):
            # Two tables may list the states of one variable in different orders.
            listed = list(table.state_names[variable])
            wanted = states.setdefault(variable, listed)
            if set(wanted) != set(listed):
                raise ValueError(f"two tables give variable {variable!r} different states")
            weights = weights.take([listed.index(state) for state in wanted], axis)
        factors.append((table.variables, weights))
    return factors, states


def of_pyagrum(model: Any) -> Parts:
    if hasattr(model, "utility"):
        raise ValueError("influence diagrams are not supported")
    nodes = sorted(model.nodes())
    variables = [model.variable(node) for node in nodes]
    states = {variable.name(): list(variable.labels()) for variable in variables}
    if hasattr(model, "cpt"):
        tables = [model.cpt(node) for node in nodes]
    else:
        tables = [model.factor(scope) for scope in model.factors()]
    # A table's first variable is the last axis of its array.
    factors: list[Factor] = [(table.names[::-1], table.toarray()) for table in tables]
    alone = states.keys() - {name for scope, _ in factors for name in scope}
    return factors + [([name], [1] * len(states[name])) for name in alone], states
