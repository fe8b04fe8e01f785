"""The instances to run: a corpus folder's, or generated ones."""

import csv
import gzip
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from .runs import Run

# The arguments of `aogrid generate`. The first word is the family.
GENERATED = {
    "grid-12": "grid --side 12",
    "grid-18": "grid --side 18",
    "grid-24": "grid --side 24 --coupling 1",
    "pedigree-25x6": "pedigree --people 25 --loci 6",
    "pedigree-40x8": "pedigree --people 40 --loci 8 --alleles 4 --typed 0.7",
    "pedigree-60x10": "pedigree --people 60 --loci 10 --alleles 4 --typed 0.8",
    "noisy-or-100": "noisy-or --diseases 100 --findings 80",
    "noisy-or-200": "noisy-or --diseases 200 --findings 120 --causes 6",
    "cnf-60": "cnf --variables 60 --clauses 220",
    "cnf-120": "cnf --variables 120 --clauses 420",
    "chain-20000": "chain --variables 20000 --states 4",
    "potts-40x16": "potts --variables 40 --states 16 --edges 100",
    "potts-60x30": "potts --variables 60 --states 30 --edges 180",
    "potts-30x8": "potts --variables 30 --states 8 --edges 200",
}


@dataclass(frozen=True)
class Instance:
    name: str
    family: str
    text: Callable[[], bytes]
    evidence: bytes = b""
    recorded: list[Run] = field(default_factory=list)
    query: bytes = b""
    published: str = ""
    marginals: str = ""


def from_corpus(corpus: Path, task: str) -> list[Instance]:
    peers = _rows(corpus / "peers.tsv", task)
    instances = []
    for row in _rows(corpus / "instances.tsv", task):
        name = row["name"]
        evidence = corpus / task / f"{name}.uai.evid"
        query = corpus / task / f"{name}.uai.query"
        marginals = corpus / task / f"{name}.uai.MAR"
        instances.append(
            Instance(
                name,
                row["family"],
                partial(_decompress, corpus / task / f"{name}.uai.gz"),
                evidence.read_bytes() if evidence.exists() else b"",
                [_recorded_run(peer) for peer in peers if peer["name"] == name],
                query.read_bytes() if query.exists() else b"",
                row.get("published_log10") or "",
                marginals.read_text() if marginals.exists() else "",
            )
        )
    return instances


def generated(binary: Path) -> list[Instance]:
    return [
        Instance(name, arguments.split()[0], partial(_generate, binary, arguments))
        for name, arguments in GENERATED.items()
    ]


def _generate(binary: Path, arguments: str) -> bytes:
    return subprocess.check_output([binary, "generate", *arguments.split(), "--seed", "1"])


def _rows(path: Path, task: str) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return [row for row in csv.DictReader(file, delimiter="\t") if row["task"] == task]


def _decompress(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes())


def _recorded_run(row: dict[str, str]) -> Run:
    log10, upper = (float(row[key]) if row[key] else None for key in ("log10", "upper_log10"))
    return Run(
        row["peer"], row["proved"] == "yes", float(row["seconds"]), log10, upper, row["flags"]
    )
