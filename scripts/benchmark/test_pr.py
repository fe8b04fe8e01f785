import math
import unittest

from . import pr
from .model import Model
from .runs import Result, Run

MODEL = Model.parse(b"MARKOV 1 2 1 1 0 2 1 3")


def result(log10, **known):
    peers = [Run("exact", True, 1.0, math.log10(4)), Run("sampler", False, 20.0, 1.0)]
    return Result("one", "tiny", Run("aogrid", True, 0.1, log10), "solved", {}, peers, **known)


def faults(log10, found=None, **known):
    answer = {"status": "solved", "marginals": found, "confidence": None}
    answer |= dict.fromkeys(["log10", "lower_log10", "upper_log10"], log10)
    return list(pr.check(result(log10, **known), answer, MODEL))


class Sums(unittest.TestCase):
    def test_an_exact_value_must_agree_with_each_reference_to_its_precision(self):
        self.assertEqual(faults(math.log10(4), published="0.602"), [])
        self.assertEqual(len(faults(math.log10(4), published="0.6020")), 1)
        self.assertEqual(len(faults(0.6021, published="0.602")), 1)

    def test_marginals_must_agree_to_six_digits(self):
        exact, published = math.log10(4), "MAR 1 2 0.25 0.75"
        for shift, count in [(1e-8, 0), (1e-5, 1)]:
            found = faults(exact, [[0.25 + shift, 0.75]], marginals=published)
            self.assertEqual(len(found), count)

    def test_a_run_without_an_estimate_has_an_infinite_error(self):
        self.assertIn("aogrid: mean inf", pr.figures([result(None)])[0])
