"""Against pgmpy and pyAgrum: their networks, their answers and the files that they write."""

import math

import aogrid
import numpy as np
import pyagrum as gum
import pytest
from pgmpy import readwrite
from pgmpy.factors.discrete import DiscreteFactor, TabularCPD
from pgmpy.models import DiscreteBayesianNetwork, DiscreteMarkovNetwork

from benchmark import networks


def test_pgmpy_has_its_24_networks():
    assert len(networks.NAMES) == 24


def log10_of_the_best(net, evidence):
    """By elimination on pgmpy's factors. Its own MAP query builds the whole joint table, and
    pyAgrum's fails on most of these networks."""
    tables = [table.to_factor() for table in networks.in_pgmpy(net).get_cpds()]
    for table in tables:
        table.reduce([(name, evidence[name]) for name in table.variables if name in evidence])
    for node in gum.JunctionTreeGenerator().eliminationOrder(net):
        name = net.variable(node).name()
        if bucket := [table for table in tables if name in table.variables]:
            tables = [table for table in tables if name not in table.variables]
            tables.append(math.prod(bucket[1:], start=bucket[0]).maximize([name], inplace=False))
    return sum(math.log10(table.values) for table in tables)


@pytest.mark.parametrize("name", networks.NAMES)
def test_marginals_agree_with_pyagrum_and_map_with_pgmpy(name):
    model, net = aogrid.load(networks.path_of(name)), networks.in_pyagrum(name)
    cases = networks.random_cases(net, 4, seed=1, observed=0.3)
    evidence = networks.evidence_of(cases, 2)
    engine = gum.LazyPropagation(net)
    engine.setEvidence(evidence)
    single, batch = model.marginals(evidence), model.batch(cases)
    for variable, shares in single.marginals.items():
        expected = engine.posterior(variable).toarray()
        assert list(shares.values()) == pytest.approx(expected, abs=1e-5), variable
        assert list(batch.marginals[variable].loc[2]) == pytest.approx(expected, abs=1e-5)
    optimum = pytest.approx(log10_of_the_best(net, evidence), abs=1e-4)
    assert model.map(evidence).log10 == optimum
    assert model.batch(cases, "map").summary.log10[2] == optimum


def lopsided():
    """Parents of different sizes, in an order that is neither the nodes' nor alphabetical."""
    states = {"b": ["p", "q", "r"], "a": ["x", "y"], "c": ["lo", "hi"]}
    net = DiscreteBayesianNetwork([("a", "c"), ("b", "c")])
    low = np.array([0.15, 0.25, 0.3, 0.5, 0.7, 0.95])
    net.add_cpds(
        TabularCPD("a", 2, [[0.35], [0.65]], state_names=states),
        TabularCPD("b", 3, [[0.1], [0.3], [0.6]], state_names=states),
        TabularCPD("c", 2, [low, 1 - low], ["b", "a"], [3, 2], state_names=states),
    )
    return net, low @ np.outer([0.1, 0.3, 0.6], [0.35, 0.65]).flatten()


def test_what_pgmpy_writes_is_read_as_it_meant(tmp_path):
    net, expected = lopsided()
    assert aogrid.Model.from_pgmpy(net).pr({"c": "lo"}).probability == pytest.approx(expected)
    for kind in ["BIF", "XMLBIF", "NET", "UAI"]:
        getattr(readwrite, f"{kind}Writer")(net).write(str(tmp_path / f"net.{kind}"))
    for kind in ["BIF", "XMLBIF", "NET"]:
        model = aogrid.load(tmp_path / f"net.{kind}")
        assert model.pr({"c": "lo"}).probability == pytest.approx(expected)
    with pytest.raises(ValueError, match="first-fastest"):
        aogrid.load(tmp_path / "net.UAI")
    model = aogrid.load(tmp_path / "net.UAI", table_order="first-fastest")
    assert model.pr({1: 0}).probability == pytest.approx(expected)


def test_what_pyagrum_writes_is_read_as_it_meant(tmp_path):
    net = gum.fastBN("a{x|y}->c{lo|hi}<-b{p|q|r}")
    expected = pytest.approx(gum.getPosterior(net, target="c")[0], abs=1e-5)
    assert aogrid.Model.from_pyagrum(net).pr({"c": "lo"}).probability == expected
    for kind in ["bif", "bifxml", "net", "uai"]:
        gum.saveBN(net, str(tmp_path / f"net.{kind}"))
    for kind in ["bif", "bifxml", "net"]:
        assert aogrid.load(tmp_path / f"net.{kind}").pr({"c": "lo"}).probability == expected
    with pytest.raises(ValueError, match="first-parent-fastest"):
        aogrid.load(tmp_path / "net.uai")
    model = aogrid.load(tmp_path / "net.uai", table_order="first-parent-fastest")
    assert model.pr({1: 0}).probability == expected


def test_markov_networks_keep_their_own_labels(tmp_path):
    net = DiscreteMarkovNetwork([(1, (2, 3))])
    net.add_factors(
        DiscreteFactor([1, (2, 3)], [2, 2], [1, 2, 3, 4], {1: [False, True], (2, 3): [5, 0]}),
        DiscreteFactor([1], [2], [1, 10], {1: [True, False]}),
    )
    assert aogrid.Model.from_pgmpy(net).map().assignment == {1: False, (2, 3): 0}
    field = gum.fastMRF("a[2]--b[3];b--c[4]")
    gum.saveMRF(field, str(tmp_path / "field.uai"))
    with pytest.raises(ValueError, match="from_pyagrum"):
        aogrid.load(tmp_path / "field.uai")
    engine = gum.ShaferShenoyMRFInference(field)
    shares = aogrid.Model.from_pyagrum(field).marginals().marginals["c"]
    assert list(shares.values()) == pytest.approx(engine.posterior("c").toarray())
