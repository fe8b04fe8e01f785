"""UAI models, read and scored with none of aogrid's code."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path


@dataclass(frozen=True)
class Model:
    domains: list[int]
    scopes: list[list[int]]
    # Entries stay as the file spells them, so that a rewritten model is exactly the same.
    tables: list[list[bytes]]
    evidence: dict[int, int]
    query: list[int] | None = None

    @staticmethod
    def parse(text: bytes, evidence: bytes = b"", query: bytes = b"") -> "Model":
        words = iter(text.split()[1:])

        def counted() -> list[bytes]:
            return list(islice(words, int(next(words))))

        domains = [int(word) for word in counted()]
        scopes = [[int(word) for word in counted()] for _ in range(int(next(words)))]
        tables = [counted() for _ in scopes]
        # The 2010 dialect has one more number at the front, which makes the count even.
        numbers = [int(word) for word in evidence.split()]
        pairs = numbers[1:] if len(numbers) % 2 else numbers[2:]
        observed = dict(zip(pairs[::2], pairs[1::2], strict=True))
        queried = [int(word) for word in query.split()[1:]] if query else None
        return Model(domains, scopes, tables, observed, queried)

    def log10(self, assignment: Sequence[int]) -> float:
        """The value of an assignment: minus infinity if it is malformed or impossible."""
        if (
            len(assignment) != len(self.domains)
            or any(not 0 <= state < self.domains[var] for var, state in enumerate(assignment))
            or any(assignment[var] != state for var, state in self.evidence.items())
        ):
            return -math.inf
        weights = []
        for scope, table in zip(self.scopes, self.tables, strict=True):
            index = 0
            for var in scope:
                index = index * self.domains[var] + assignment[var]
            weights.append(float(table[index]))
        return math.fsum(map(math.log10, weights)) if all(weights) else -math.inf

    def shuffled(self, seed: int) -> "Model":
        """The same problem with its variables, states and factors in another order."""
        rng = random.Random(seed)

        def permutation(size: int) -> list[int]:
            return rng.sample(range(size), size)

        old_vars = permutation(len(self.domains))
        new_var = {old: new for new, old in enumerate(old_vars)}
        old_states = [permutation(size) for size in self.domains]
        scopes, tables = [], []
        for factor in permutation(len(self.scopes)):
            places = [0]
            for var in self.scopes[factor]:
                size = self.domains[var]
                places = [place * size + state for place in places for state in old_states[var]]
            scopes.append([new_var[var] for var in self.scopes[factor]])
            tables.append([self.tables[factor][place] for place in places])
        evidence = {
            new_var[var]: old_states[var].index(state) for var, state in self.evidence.items()
        }
        query = self.query and [new_var[var] for var in self.query]
        return Model([self.domains[var] for var in old_vars], scopes, tables, evidence, query)

    def text(self) -> bytes:
        def line(numbers: list[int]) -> bytes:
            return " ".join(map(str, [len(numbers), *numbers])).encode()

        header = [b"MARKOV", line(self.domains), b"%d" % len(self.scopes)]
        tables = [b"%d\n%s" % (len(table), b" ".join(table)) for table in self.tables]
        return b"\n".join([*header, *map(line, self.scopes), *tables, b""])

    def save(self, path: Path, text: bytes) -> None:
        """Writes the model's text and its evidence in the forms that every solver reads alike.

        toulbar2 rewrites the rows of a BAYES file to sum to one, and misreads some evidence
        that is not in the 2010 dialect.
        """
        path.write_bytes(text.replace(b"BAYES", b"MARKOV", 1))
        if self.query is not None:
            Path(f"{path}.query").write_text(" ".join(map(str, [len(self.query), *self.query])))
        if self.evidence:
            pairs = " ".join(f"{var} {state}" for var, state in self.evidence.items())
            Path(f"{path}.evid").write_text(f"1\n{len(self.evidence)} {pairs}\n")
