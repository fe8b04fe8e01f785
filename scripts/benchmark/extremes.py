"""Runs each task on models of extreme shapes, and checks the limits on time and memory."""

import argparse
import itertools
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from benchmark.environment import release_binary

Shape = tuple[int, int, list[tuple[int, int]]]
GRACE_SECONDS = 0.2
SEARCHES = "aobb braobb aobf rbfaoo sprbfaoo wrbfaoo lds laobf aaobf lndfs afse jointree-bb be-bf"
SUMS = "elimination cutset counting wmb-sampling formula-samplesearch ijgp"
ALGORITHMS = {
    "map": f"{SEARCHES} elimination cutset",
    "mmap": f"{SEARCHES} elimination",
    "pr": SUMS,
    "mar": SUMS,
}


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


def run(binary: Path, path: Path, flags: Iterable[str], options: argparse.Namespace) -> str:
    limits = ["--time-limit", str(options.time_limit), "--memory", f"{options.memory}MiB"]
    threads = ["--threads", str(options.threads)]
    command = [str(binary), "solve", str(path), "--json", *threads, *limits, *flags]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        printed = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - started
    if process.returncode:
        return f"exit status {process.returncode}"
    answer = json.loads(printed)
    mebibytes = answer["stats"]["peak_memory_bytes"] / 2**20
    lower, upper = answer["lower_log10"], answer["upper_log10"]
    gap = "no bounds" if None in (lower, upper) else f"gap {upper - lower:.3g}"
    first = answer["stats"]["first_answer_seconds"]
    late = " LATE" if seconds > options.time_limit + GRACE_SECONDS else ""
    return (
        f"{answer['stop_reason'] or answer['status']:13}{seconds:6.2f} s{usage.ru_stime:5.1f} sys"
        f"{mebibytes:6.0f} MiB  first {'-' if first is None else f'{first:.2f}':5} {gap}"
        f"{late}{' TOO LARGE' if mebibytes > options.memory else ''}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path)
    parser.add_argument("--shape", nargs="*")
    parser.add_argument("--task", nargs="*", default=list(ALGORITHMS))
    parser.add_argument("--all-algorithms", action="store_true")
    parser.add_argument("--time-limit", type=float, default=3)
    parser.add_argument("--memory", type=int, default=2048, help="in MiB")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder to keep the models in")
    options = parser.parse_args()
    binary = options.binary or release_binary()
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in shapes().items():
            path = (options.keep or Path(folder)) / f"{name}.uai"
            if name not in (options.shape or [name]):
                continue
            if not path.exists():
                write(path, shape)
            for task in options.task:
                for algorithm in ["auto", *ALGORITHMS[task].split() * options.all_algorithms]:
                    outcome = run(binary, path, ["--task", task, "--algorithm", algorithm], options)
                    print(f"{name:7}{task:5}{algorithm:21}{outcome}", flush=True)


if __name__ == "__main__":
    main()
