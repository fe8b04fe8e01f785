"""Data frames of cases in, and data frames of answers out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from aogrid._native import Answer

if TYPE_CHECKING:
    import pandas as pd


class Batch(NamedTuple):
    """The answers to cases. Each frame has the index of the cases."""

    summary: pd.DataFrame
    """`status`, the value and its bounds, and a `note` with a row's error or its conflict."""
    assignments: pd.DataFrame | None
    """For `map` and `mmap`: a categorical column for each variable."""
    marginals: pd.DataFrame | None
    """For `mar`: a column for each variable and state."""


def columns(cases: pd.DataFrame) -> tuple[int, list[tuple[Any, list[Any], bytes]]]:
    if len(cases) == 0:
        raise ValueError("the data frame has no rows")
    coded = []
    for heading, column in cases.items():
        places, values = column.factorize()
        coded.append((heading, values.tolist(), places.astype("int64").tobytes()))
    return len(cases), coded


def frames(answer: Answer, task: str, states: dict[Any, list[Any]], index: pd.Index) -> Batch:
    import numpy as np
    import pandas as pd

    fields: dict[str, Any]
    fields, numbers, query = answer._columns()
    for name in fields.keys() & {"cost", "lower_cost"}:
        fields[name] = pd.array(fields[name], dtype="Int64")
    summary = pd.DataFrame(fields, index=index)
    if task == "pr":
        return Batch(summary, None, None)
    if task == "mar":
        pairs = [(variable, state) for variable, labels in states.items() for state in labels]
        headings = pd.MultiIndex.from_tuples(pairs, names=["variable", "state"])
        shares = np.frombuffer(numbers).reshape(len(index), len(pairs))
        return Batch(summary, None, pd.DataFrame(shares, index, headings, copy=False))
    codes = np.frombuffer(numbers, np.int32).reshape(len(index), len(states))
    variables = [(name, pd.Index(labels, tupleize_cols=False)) for name, labels in states.items()]
    chosen = {
        variables[place][0]: pd.Categorical.from_codes(codes[:, place], variables[place][1])
        for place in (range(len(states)) if query is None else query)
    }
    return Batch(summary, pd.DataFrame(chosen, index=index), None)
