"""Pairwise models of extreme shapes, with random tables."""

import itertools
import random
from pathlib import Path

Shape = tuple[int, int, list[tuple[int, int]]]


def grid(side: int) -> Shape:
    across = [(at, at + 1) for at in range(side * side) if (at + 1) % side]
    return side * side, 2, across + [(at, at + side) for at in range(side * side - side)]


def scattered(variables: int, states: int, edges: int) -> Shape:
    pairs = (random.sample(range(variables), 2) for _ in range(edges))
    return variables, states, [(a, b) for a, b in pairs]


def cliques(count: int, size: int, states: int) -> Shape:
    pairs = list(itertools.combinations(range(size), 2))
    edges = [(size * at + a, size * at + b) for at in range(count) for a, b in pairs]
    return count * size, states, edges


def shapes() -> dict[str, Shape]:
    """The variables, their states, and the pairs that have a table."""
    spokes = [(0, leaf) for leaf in range(1, 10_001)]
    return {
        "grid": grid(300),
        "chain": (100_000, 3, [(at, at + 1) for at in range(99_999)]),
        "sparse": scattered(100_000, 2, 130_000),
        "states": (12, 500, [(at, (at + 1) % 12) for at in range(12)] + [(0, 6), (3, 9)]),
        "star": (10_001, 3, spokes),
        "wheel": (10_001, 3, spokes + [(at, at + 1) for at in range(1, 10_000)]),
        "parts": cliques(5000, 8, 3),
        "small": grid(7),
    }


def write(path: Path, shape: Shape) -> None:
    """With a query of every tenth variable beside it."""
    variables, states, pairs = shape
    weights = [f"{2 ** random.uniform(-3, 3):.4f}" for _ in range(9973)]
    with path.open("w") as file:
        file.write(f"MARKOV\n{variables}\n{f'{states} ' * variables}\n{len(pairs)}\n")
        file.writelines(f"2 {a} {b}\n" for a, b in pairs)
        size = states * states
        file.writelines(f"{size}\n{' '.join(random.choices(weights, k=size))}\n" for _ in pairs)
    query = range(1, variables, 10)
    Path(f"{path}.query").write_text(" ".join(map(str, [len(query), *query])))
