"""The benchmark is the judge of the solver, so it is tested on wrong answers too."""

import itertools
import unittest

from .checks import faults, refutations
from .model import Model
from .report import row, speedup, summary
from .runs import Result, Run

TEXT = b"MARKOV 3 2 3 2 3 1 0 2 0 1 2 2 1  2 1 2  6 1 2 8 5 0 2  6 1 1 1 0.1 0.2 0.3"
MODEL = Model.parse(TEXT, b"1 2 0")
OPTIMUM = {
    "status": "solved",
    "log10": 1.0,
    "lower_log10": 1.0,
    "upper_log10": 1.0,
    "assignment": [1, 0, 0],
}


def all_values(model: Model) -> list[float]:
    return sorted(map(model.log10, itertools.product(*map(range, model.domains))))


class BenchmarkTest(unittest.TestCase):
    def test_both_evidence_dialects_read_alike(self) -> None:
        self.assertEqual(Model.parse(TEXT, b"1\n1 2 0"), MODEL)

    def test_a_shuffled_model_has_the_same_values(self) -> None:
        for seed in range(10):
            shuffled = MODEL.shuffled(seed)
            self.assertEqual(all_values(shuffled), all_values(MODEL))
            self.assertEqual(Model.parse(shuffled.text()).tables, shuffled.tables)

    def test_a_right_answer_has_no_faults(self) -> None:
        self.assertEqual(list(faults(OPTIMUM, MODEL, [Run("peer", True, 1, 1.0)])), [])

    def test_each_kind_of_wrong_answer_is_caught(self) -> None:
        nothing = dict.fromkeys(OPTIMUM)
        zeros = dict.fromkeys(["log10", "lower_log10", "upper_log10"], 0.0)
        for wrong in [
            {**OPTIMUM, "log10": 1.1},
            {**OPTIMUM, "upper_log10": 1.1},
            {**OPTIMUM, "lower_log10": 1.1},
            {**OPTIMUM, "assignment": [1, 0]},
            {**OPTIMUM, **zeros, "assignment": [1, 0, 1]},
            {**OPTIMUM, **zeros, "assignment": [0, 0, 0]},
            {**nothing, "status": "solved"},
            {**nothing, "status": "infeasible"},
            {**nothing, "status": "stopped", "upper_log10": 0.5},
        ]:
            self.assertTrue(list(faults(wrong, MODEL, [Run("peer", False, 1, 1.0)])), wrong)

    def test_a_value_above_a_peers_proof_is_the_peers_fault(self) -> None:
        peers = [Run("peer", True, 0.99, 0.9)]
        self.assertEqual(list(faults(OPTIMUM, MODEL, peers)), [])
        result = Result("tiny", "family", Run("aogrid", True, 0.09, 1.0), "solved", {}, peers)
        result.refutations = list(refutations(OPTIMUM, MODEL, peers))
        printed = f"{row(result)}\n{summary([result])}"
        self.assertIn("note: peer's proof is refuted", printed)
        self.assertIn("a peer's proof refuted: 1 tiny", printed)
        self.assertIn("10.00x (1)", printed)
        self.assertNotIn("WRONG", printed)

    def test_only_the_score_of_the_assignment_refutes_a_peer(self) -> None:
        peers = [Run("peer", True, 1, 1.0), Run("other", False, 1, 0.5)]
        self.assertEqual(list(refutations({**OPTIMUM, "log10": 2.0}, MODEL, peers)), [])

    def test_a_run_without_a_proof_counts_as_twenty_seconds(self) -> None:
        peer = Run("peer", True, 0.99, 1.0)
        self.assertAlmostEqual(speedup(Run("aogrid", True, 0.09, 1.0), peer), 10)
        self.assertAlmostEqual(speedup(Run("aogrid", False, 2, 1.0), peer), 1 / 20.01)
