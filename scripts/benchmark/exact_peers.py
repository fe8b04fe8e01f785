"""Sums one model with a peer: `python -m benchmark.exact_peers cotengra|ganak MODEL`.

The time leaves out starting Python and reading the file.
"""

import itertools
import json
import math
import os
import sys
import time
from pathlib import Path

from .model import Model

# Looking for a better contraction ends once it has taken as long as contracting would.
FLOPS_PER_SECOND = 1e9
MOST_SEARCH_SECONDS = 8.0
LARGEST_TENSOR = 2**27


def by_cotengra(model: Model) -> float:
    import cotengra
    import numpy

    arrays, inputs = [], []
    factors = list(zip(model.scopes, model.tables, strict=True))
    mentioned = {var for scope in model.scopes for var in scope}
    factors += [([var], [b"1"] * n) for var, n in enumerate(model.domains) if var not in mentioned]
    for scope, table in factors:
        array = numpy.array([float(entry) for entry in table])
        observed = tuple(model.evidence.get(var, slice(None)) for var in scope)
        arrays.append(array.reshape([model.domains[var] for var in scope])[observed])
        inputs.append(tuple(cotengra.get_symbol(v) for v in scope if v not in model.evidence))
    sizes = {cotengra.get_symbol(var): size for var, size in enumerate(model.domains)}

    started, best = time.perf_counter(), None
    for doublings in itertools.count():
        search = cotengra.RandomGreedyOptimizer(max_repeats=2**doublings, parallel=False)
        tree = search.search(inputs, (), sizes)
        best = min(best or tree, tree, key=lambda each: each.contraction_cost())
        worth = min(best.contraction_cost() / FLOPS_PER_SECOND, MOST_SEARCH_SECONDS)
        if 2 * (time.perf_counter() - started) >= worth:
            break
    assert best is not None
    if best.contraction_cost() > FLOPS_PER_SECOND:
        best = best.subtree_reconfigure()
    sliced = best.slice(target_size=LARGEST_TENSOR)
    mantissa, exponent = sliced.contract(arrays, strip_exponent=True)
    return math.log10(float(mantissa)) + float(exponent)


def is_formula(model: Model) -> bool:
    entries = {entry for table in model.tables for entry in table}
    return set(model.domains) == {2} and {float(entry) for entry in entries} <= {0.0, 1.0}


def by_ganak(model: Model) -> float:
    import pyganak

    counter = pyganak.Counter()
    counter.new_vars(len(model.domains))
    counter.add_clauses([var + 1 if state else -var - 1] for var, state in model.evidence.items())
    for scope, table in zip(model.scopes, model.tables, strict=True):
        for states, entry in zip(itertools.product([0, 1], repeat=len(scope)), table, strict=True):
            if float(entry) == 0:
                pairs = zip(scope, states, strict=True)
                counter.add_clause([-var - 1 if state else var + 1 for var, state in pairs])
    return math.log10(counter.count())


def main(peer: str, path: Path) -> None:
    for threads in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[threads] = "1"
    evidence = path.with_name(f"{path.name}.evid")
    model = Model.parse(path.read_bytes(), evidence.read_bytes() if evidence.exists() else b"")
    module, solve = {"cotengra": ("cotengra", by_cotengra), "ganak": ("pyganak", by_ganak)}[peer]
    for name in ("numpy", module):
        __import__(name)
    started = time.perf_counter()
    log10 = solve(model)
    print("\n" + json.dumps({"seconds": time.perf_counter() - started, "log10": log10}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
