import doctest
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aogrid
import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
STATES = {"rain": ["no", "yes"], "grass": ["dry", "damp", "wet"]}
RAIN, GRASS = np.array([0.8, 0.2]), np.array([[0.4, 0.35, 0.25], [0.0, 0.1, 0.9]])
GARDEN = aogrid.Model([(["rain"], RAIN), (["grass", "rain"], GRASS.T)], STATES)


def endless():
    rng = np.random.default_rng(0)
    pairs = [(a, b) for a in range(60) for b in range(a) if rng.random() < 0.5]
    return aogrid.Model([(pair, rng.random((8, 8))) for pair in pairs])


def test_every_question_has_the_answer_that_the_tables_give():
    assert GARDEN.map().assignment == {"rain": "no", "grass": "dry"}
    assert GARDEN.mmap("grass").assignment == {"grass": "wet"}
    assert GARDEN.pr({"grass": "wet", "rain": None}).probability == pytest.approx(0.38)
    assert GARDEN.marginals({"grass": "wet"}).marginals["rain"]["yes"] == pytest.approx(18 / 38)
    soft = GARDEN.marginals(likelihoods={"rain": {"yes": 4, "no": 1}})
    assert soft.marginals["rain"]["yes"] == pytest.approx(0.5)
    listed = [10**solution.log10 for solution in GARDEN.best(9).solutions]
    assert listed == pytest.approx([0.32, 0.28, 0.2, 0.18, 0.02])
    impossible = {"rain": "yes", "grass": "dry"}
    assert GARDEN.marginals(impossible).conflict == impossible


def test_a_label_is_found_by_equality_before_an_index():
    coin = aogrid.Model([(["up"], [0.2, 0.8])], {"up": [True, False]})
    found = [coin.pr({"up": state}).probability for state in [1, np.True_, pd.NA]]
    assert found == pytest.approx([0.2, 0.2, 1])
    assert list(coin.batch(pd.DataFrame({"up": [0, 1]}), "map").assignments.up) == [False, True]


def test_bad_input_names_its_cause():
    for error, cause, call in [
        (ValueError, "nearest name", lambda: GARDEN.map({"rian": "no"})),
        (ValueError, "time_limit", lambda: GARDEN.map(time_limit=-1)),
        (TypeError, "limit", lambda: GARDEN.map(limit=1)),
        (ValueError, "negative", lambda: aogrid.Model([("a", [1, -1])])),
        (ValueError, "2 states, but 3", lambda: aogrid.Model([("rain", [1, 1, 1])], STATES)),
        (ValueError, "in no factor", lambda: aogrid.Model([("rian", [1, 1])], STATES)),
        (FileNotFoundError, "absent", lambda: aogrid.load("absent.bif")),
    ]:
        with pytest.raises(error, match=cause):
            call()


def test_a_batch_keeps_the_index_and_loses_no_row_to_a_bad_one():
    cases = pd.DataFrame({"grass": ["wet", None, "soggy", "dry"]}, index=list("abcd"))
    batch = GARDEN.batch(cases)
    assert list(batch.summary.status) == ["solved", "solved", "error", "solved"]
    assert "soggy" in batch.summary.note["c"]
    assert list(batch.marginals["rain", "yes"].dropna()) == pytest.approx([18 / 38, 0.2, 0])
    assert list(GARDEN.batch(cases, "map").assignments.grass.dropna()) == ["wet", "dry", "dry"]
    assert list(GARDEN.batch(cases, "mmap", over=["rain"]).assignments) == ["rain"]


def test_threads_share_a_model_and_a_solve_leaves_no_trace():
    states = STATES["grass"] * 100
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda state: GARDEN.pr({"grass": state}).probability, states))
    assert found == pytest.approx(list(RAIN @ GRASS) * 100)


def test_a_callback_sees_the_bounds_and_can_stop_with_the_best_answer():
    seen = []

    def watch(progress):
        seen.append(progress)
        if progress.lower_log10 is not None:
            raise StopIteration

    answer = endless().map(progress=watch)
    assert (answer.status, answer.stop_reason) == ("stopped", "cancelled")
    assert answer.log10 >= seen[-1].lower_log10
    with pytest.raises(ZeroDivisionError):
        endless().map(progress=lambda _: 1 / 0)


def test_ctrl_c_from_a_thread_that_needs_the_gil_ends_a_solve():
    model = endless()
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        model.map()


def test_the_same_calls_run_on_a_cluster(cluster):
    access = cluster.access
    assert GARDEN.marginals(cluster=access).marginals == GARDEN.marginals().marginals
    cases = pd.DataFrame({"grass": STATES["grass"] * 50})
    there, here = GARDEN.batch(cases, cluster=access), GARDEN.batch(cases)
    pd.testing.assert_frame_equal(there.marginals, here.marginals)
    assert endless().map(cluster=access, time_limit=0.5).stop_reason == "time_limit"


@pytest.mark.parametrize("page", ["python.md", "diagnosis.md"])
def test_the_python_in_the_manual_runs_as_written(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = (ROOT / "docs" / page).read_text().replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert outcome.attempted and not outcome.failed
    assert doctest.testmod(aogrid).failed == 0


def test_the_commands_of_the_worked_example_print_what_it_shows(command):
    blocks = (ROOT / "docs" / "diagnosis.md").read_text().split("```console\n$ ")[1:]
    environment = {**os.environ, "PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}"}
    assert blocks
    for block in blocks:
        typed, *shown = block.split("```")[0].replace("\\\n", "").splitlines()
        printed = subprocess.check_output(typed, shell=True, cwd=ROOT, env=environment, text=True)
        lines = [line.split() for line in printed.splitlines()]
        assert all(line.split() in lines for line in shown if line != "..."), printed
