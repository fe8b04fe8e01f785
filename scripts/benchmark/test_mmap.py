"""The sums and the measures behind the marginal MAP benchmark."""

import math
import unittest

from . import anytime
from .model import Model
from .runs import Point
from .sums import log10_sum

ROWS = Model.parse(b"MARKOV 3 2 3 2 1 2 0 1 6 1 9 0 5 4 3")


class MarginalMapTest(unittest.TestCase):
    def test_a_variable_without_a_state_is_summed_even_if_it_is_in_no_factor(self) -> None:
        self.assertAlmostEqual(log10_sum(ROWS, [1, None, None]) or 0, math.log10(24))
        self.assertEqual(log10_sum(ROWS, [0, 2, None]), -math.inf)

    def test_a_run_without_an_answer_gets_the_worst_marks(self) -> None:
        self.assertEqual(anytime.quality(Point(1, None, 0), -1), 0)
        self.assertEqual(anytime.gap(Point(1, None, 0), -1), 1)
