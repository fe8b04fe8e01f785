"""Most probable assignments, probabilities and marginals of discrete graphical models.

>>> import aogrid
>>> coin = aogrid.Model([(["side"], [0.9, 0.1])], states={"side": ["heads", "tails"]})
>>> coin.map().assignment
{'side': 'heads'}
"""

from aogrid._batch import Batch
from aogrid._model import Model, load
from aogrid._native import Answer, Progress, Solution, __version__

__all__ = ["Answer", "Batch", "Model", "Progress", "Solution", "__version__", "load"]
