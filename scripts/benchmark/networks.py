"""The Bayesian networks that ship inside pgmpy, as the other libraries hold them."""

import gzip
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyagrum as gum

FOLDER = Path(str(files("pgmpy"))) / "utils" / "example_models"
NAMES = sorted(path.name.removesuffix(".bif.gz") for path in FOLDER.glob("*.bif.gz"))


def path_of(name: str) -> Path:
    return FOLDER / f"{name}.bif.gz"


def in_pyagrum(name: str) -> Any:
    """pyAgrum refuses some names of states, and then pgmpy reads the file for it."""
    text = gzip.decompress(path_of(name).read_bytes()).decode()
    with tempfile.NamedTemporaryFile("w", suffix=".bif") as plain:
        plain.write(text)
        plain.flush()
        try:
            return gum.loadBN(plain.name)
        except gum.GumException:
            from pgmpy.readwrite import BIFReader

    tables, net = BIFReader(string=text).get_model().get_cpds(), gum.BayesNet()
    for table in tables:
        net.add(gum.LabelizedVariable(table.variable, "", table.state_names[table.variable]))
    for table in tables:
        for parent in table.variables[1:]:
            net.addArc(parent, table.variable)
        net.cpt(table.variable).fillWith(table.values.flatten("F").tolist())
    return net


def in_pgmpy(net: Any) -> Any:
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    states = {name: list(net.variable(name).labels()) for name in net.names()}
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(states)
    for name, labels in states.items():
        parents = list(net.cpt(name).names[:0:-1])
        model.add_edges_from((parent, name) for parent in parents)
        rows = net.cpt(name).toarray().reshape(-1, len(labels))
        sizes = [len(states[parent]) for parent in parents]
        own = {variable: states[variable] for variable in [name, *parents]}
        model.add_cpds(TabularCPD(name, len(labels), rows.T, parents, sizes, own))
    return model


def random_cases(net: Any, count: int, seed: int, observed: float = 0.2) -> pd.DataFrame:
    """Samples of the network, in which each cell is kept with the chance `observed`."""
    rng = np.random.default_rng(seed)
    drawn: dict[str, Any] = {}
    for node in net.topologicalOrder():
        name, *parents = net.cpt(node).names
        rows = net.cpt(node).toarray()[tuple(drawn[parent] for parent in reversed(parents))]
        ends = np.cumsum(rows, axis=-1)
        drawn[name] = (rng.random((count, 1)) * ends[..., -1:] >= ends).sum(axis=-1)
    kept = {name: np.where(rng.random(count) < observed, drawn[name], -1) for name in drawn}
    labels = {name: net.variable(name).labels() for name in drawn}
    return pd.DataFrame({it: pd.Categorical.from_codes(kept[it], labels[it]) for it in drawn})


def evidence_of(cases: pd.DataFrame, row: int) -> dict[Any, Any]:
    return dict(cases.iloc[row].dropna())
