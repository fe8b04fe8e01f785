"""Runs each task on models of extreme shapes, and checks the limits on time and memory."""

import argparse
import json
import random
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.cluster import cluster_of
from benchmark.environment import release_binary
from benchmark.shapes import shapes, write

GRACE_SECONDS = 0.2
SEARCHES = "aobb braobb aobf rbfaoo sprbfaoo wrbfaoo lds laobf aaobf lndfs afse jointree-bb be-bf"
SUMS = "elimination cutset counting wmb-sampling formula-samplesearch ijgp"
ALGORITHMS = {
    "map": f"{SEARCHES} elimination cutset",
    "mmap": f"{SEARCHES} elimination",
    "pr": SUMS,
    "mar": SUMS,
}


@dataclass
class Question:
    path: Path
    task: str
    algorithm: str
    options: argparse.Namespace

    def flags(self) -> list[str]:
        asked = ["--task", self.task, "--algorithm", self.algorithm]
        return [str(self.path), "--json", *asked, "--time-limit", str(self.options.time_limit)]


Timed = tuple[float, dict[str, Any]]


def by_solve(question: Question) -> Timed:
    options = question.options
    limits = ["--threads", str(options.threads), "--memory", f"{options.memory}MiB"]
    started = time.perf_counter()
    printed = subprocess.check_output(
        [options.binary, "solve", *question.flags(), *limits], stderr=subprocess.DEVNULL
    )
    return time.perf_counter() - started, json.loads(printed)


def by_submit(question: Question) -> Timed:
    options = question.options
    with cluster_of(options.binary, 1, f"{options.memory}MiB", options.threads) as cluster:
        started = time.perf_counter()
        printed = cluster.run("submit", *question.flags())
        return time.perf_counter() - started, json.loads(printed)


def by_python(question: Question) -> Timed:
    """Loading is timed too. The memory is this process's own, and so is not reported."""
    import aogrid

    options, started = question.options, time.perf_counter()
    model = aogrid.load(question.path)
    query = [int(word) for word in Path(f"{question.path}.query").read_text().split()[1:]]
    ask = getattr(model, "marginals" if question.task == "mar" else question.task)
    answer = ask(
        *[query] * (question.task == "mmap"),
        algorithm=question.algorithm,
        time_limit=max(0, options.time_limit - (time.perf_counter() - started)),
        threads=options.threads,
        memory=f"{options.memory}MiB",
    )
    seconds = time.perf_counter() - started
    names = ["status", "stop_reason", "lower_log10", "upper_log10"]
    stats = {**answer.stats, "peak_memory_bytes": 0}
    return seconds, {name: getattr(answer, name) for name in names} | {"stats": stats}


DOORS = {"solve": by_solve, "submit": by_submit, "python": by_python}


def outcome(question: Question, door: str) -> str:
    try:
        seconds, answer = DOORS[door](question)
    except subprocess.CalledProcessError as error:
        return f"exit status {error.returncode}"
    mebibytes = answer["stats"]["peak_memory_bytes"] / 2**20
    lower, upper = answer["lower_log10"], answer["upper_log10"]
    gap = "no bounds" if None in (lower, upper) else f"gap {upper - lower:.3g}"
    first = answer["stats"]["first_answer_seconds"]
    late = " LATE" if seconds > question.options.time_limit + GRACE_SECONDS else ""
    size = f"{mebibytes:.0f}" if mebibytes else "-"
    large = " TOO LARGE" if mebibytes > question.options.memory else ""
    return (
        f"{answer['stop_reason'] or answer['status']:13}{seconds:6.2f} s{size:>6} MiB  "
        f"first {'-' if first is None else f'{first:.2f}':5} {gap}{late}{large}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path)
    parser.add_argument("--shape", nargs="*")
    parser.add_argument("--task", nargs="*", default=list(ALGORITHMS))
    parser.add_argument("--through", nargs="*", choices=DOORS, default=["solve"])
    parser.add_argument("--all-algorithms", action="store_true")
    parser.add_argument("--time-limit", type=float, default=3)
    parser.add_argument("--memory", type=int, default=2048, help="in MiB")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder to keep the models in")
    options = parser.parse_args()
    options.binary = (options.binary or release_binary()).resolve()
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in shapes().items():
            path = (options.keep or Path(folder)).resolve() / f"{name}.uai"
            if name not in (options.shape or [name]):
                continue
            if not path.exists():
                write(path, shape)
            for task in options.task:
                for algorithm in ["auto", *ALGORITHMS[task].split() * options.all_algorithms]:
                    for door in options.through:
                        line = outcome(Question(path, task, algorithm, options), door)
                        print(f"{name:7}{task:5}{algorithm:21}{door:7}{line}", flush=True)


if __name__ == "__main__":
    main()
