"""Measures how one long search scales on simulated clusters, and on real workers beside them."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.cluster import cluster_of
from benchmark.environment import CORPUS, release_binary

Answer = dict[str, Any]
# Of each worker. It is the same for all clusters, as it would be on machines of one kind.
MEMORY = "1GiB"


@dataclass(frozen=True)
class Search:
    """AOBB with a fixed heuristic and ordering, which starts from the optimum."""

    binary: Path
    arguments: list[str]
    optimum: float

    def simulate(self, workers: int, threads: int, *more: str) -> Answer:
        cluster = ["--workers", str(workers), "--threads", str(threads), "--memory", MEMORY]
        return self._checked(_run(self.binary, "simulate", *self.arguments, *cluster, *more))

    def submit(self, workers: int) -> Answer:
        with cluster_of(self.binary, workers, MEMORY) as cluster:
            return self._checked(cluster.run("submit", *self.arguments))

    def _checked(self, output: str) -> Answer:
        answer: Answer = json.loads(output)
        if answer["status"] != "solved" or abs(answer["log10"] - self.optimum) > 1e-6:
            raise SystemExit(f"WRONG: {answer['status']}, {answer['log10']} for {self.optimum}")
        return answer


def _run(binary: Path, *arguments: str) -> str:
    run = subprocess.run([binary, *arguments], capture_output=True, text=True, check=False)
    if run.returncode:
        raise SystemExit(run.stderr)
    return run.stdout


def prepare(binary: Path, model: Path, i_bound: int, folder: Path) -> Search:
    ordering, optimum = str(folder / "ordering"), str(folder / "optimum")
    common = [str(model), "--algorithm", "aobb", "--json"]
    # One thread and a fixed memory give the same ordering on every machine.
    first = ["--threads", "1", "--memory", "8GiB", "--save-ordering", ordering, "--output", optimum]
    log10 = json.loads(_run(binary, "solve", *common, *first))["log10"]
    fixed = ["--i-bound", str(i_bound), "--ordering", ordering, "--warm-start", optimum]
    return Search(binary, [*common, *fixed], log10)


def compare(label: str, cores: int, answer: Answer, alone: Answer) -> None:
    speedup = alone["seconds"] / answer["seconds"]
    repeated = answer["stats"]["nodes"] / alone["stats"]["nodes"] - 1
    rho = answer.get("simulated", {}).get("rank_correlation")
    print(
        f"{label}: {answer['seconds']:.2f} s, speedup {speedup:.2f}, "
        f"efficiency {speedup / cores:.1%}, repeated work {repeated:.0%}"
        + ("" if rho is None else f", rank correlation {rho:.2f}"),
        flush=True,
    )


def measure(search: Search, clusters: Sequence[str], frontiers: Sequence[str]) -> None:
    started = time.perf_counter()
    alone = search.simulate(1, 1)
    real = time.perf_counter() - started
    print(f"one core: {alone['seconds']:.1f} s, simulated in {real:.0f} s", flush=True)
    for cluster in clusters:
        workers, threads = map(int, cluster.split("x"))
        compare(cluster, workers * threads, search.simulate(workers, threads), alone)
        for policy in frontiers:
            answer = search.simulate(workers, threads, "--frontier", policy)
            compare(f"{cluster} {policy}", workers * threads, answer, alone)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("name", help="of a map instance in the corpus")
    add("i_bound", type=int)
    add("--clusters", nargs="+", default=["2x8", "4x16"], metavar="WORKERSxTHREADS")
    add("--frontiers", nargs="+", default=[], metavar="POLICY", help="to try on each cluster too")
    add("--real", action="store_true", help="also time two real workers against one")
    add("--corpus", type=Path, default=CORPUS)
    add("--binary", type=Path)
    options = parser.parse_args()
    binary = (options.binary or release_binary()).resolve()
    model = (options.corpus / "map" / f"{options.name}.uai.gz").resolve()
    with tempfile.TemporaryDirectory() as folder:
        search = prepare(binary, model, options.i_bound, Path(folder))
        measure(search, options.clusters, options.frontiers)
        if options.real:
            alone = search.submit(1)
            print(f"one real worker: {alone['seconds']:.1f} s")
            compare("two real workers", 2, search.submit(2), alone)


if __name__ == "__main__":
    main()
