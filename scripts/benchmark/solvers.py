"""Runs aogrid and its peers, each in a process of its own."""

import json
import math
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .exact_peers import is_formula
from .model import Model
from .runs import Run, soonest_proof
from .toulbar2 import CONFIGURATIONS

# A solver that overruns its limit by this much is killed.
GRACE_SECONDS = 5.0
# Only runs shorter than this are noisy enough to be worth repeating.
SHORT_RUN_SECONDS = 1.0


class SolverError(Exception):
    """A process crashed, hung, or printed no result."""


def timed(
    command: Sequence[str], time_limit: float, cwd: Path | None = None
) -> tuple[float, dict[str, Any]]:
    """The wall time of a whole process, and the JSON on its last line."""
    started = time.perf_counter()
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, cwd=cwd) as process:
        # Waiting with a timeout would poll, and add up to a millisecond.
        killer = threading.Timer(time_limit + GRACE_SECONDS, process.kill)
        killer.start()
        try:
            stdout, stderr = process.communicate()
            seconds = time.perf_counter() - started
        finally:
            killer.cancel()
    if process.returncode != 0:
        cause = stderr.decode(errors="replace").strip()[-400:]
        raise SolverError(f"exit status {process.returncode} after {seconds:.1f} s: {cause}")
    try:
        return seconds, json.loads(stdout.splitlines()[-1])
    except (IndexError, ValueError) as error:
        raise SolverError(f"no JSON in {stdout[-200:]!r}") from error


def run_aogrid(
    command: Sequence[str], time_limit: float, repeat: int
) -> list[tuple[float, dict[str, Any]]]:
    """The time and the result of every repetition, fastest first."""
    runs = [timed(command, time_limit)]
    while len(runs) < repeat and runs[0][0] < SHORT_RUN_SECONDS:
        runs.append(timed(command, time_limit))
    return sorted(runs, key=lambda run: run[0])


def run_toulbar2(
    path: Path, model: Model, configurations: Sequence[str], time_limit: float, repeat: int
) -> Run:
    """The soonest proof of any configuration, or else the best value."""
    runs: list[Run] = []
    for configuration in configurations:
        for _ in range(repeat):
            proof = soonest_proof(runs)
            limit = proof.seconds if proof else time_limit
            runs.append(_toulbar2_once(path, model, configuration, limit))
            if runs[-1].seconds >= SHORT_RUN_SECONDS:
                break
    return soonest_proof(runs) or max(
        runs, key=lambda run: -math.inf if run.log10 is None else run.log10
    )


def run_exact_peer(path: Path, model: Model, time_limit: float) -> Run:
    """Ganak for a formula, and cotengra for any other model."""
    peer = "ganak" if is_formula(model) else "cotengra"
    command = [sys.executable, "-m", f"{__package__}.exact_peers", peer, str(path)]
    try:
        _, result = timed(command, time_limit, cwd=Path(__file__).parents[1])
    except SolverError:
        return Run(peer, False, time_limit, None, flags=peer)
    proved = result["seconds"] <= time_limit
    return Run(peer, proved, result["seconds"], result["log10"], flags=peer)


def _toulbar2_once(path: Path, model: Model, configuration: str, time_limit: float) -> Run:
    script = Path(__file__).with_name("toulbar2.py")
    command = [sys.executable, str(script), str(path), configuration, str(math.ceil(time_limit))]
    flags = CONFIGURATIONS[configuration]
    try:
        _, result = timed(command, time_limit)
    except SolverError as error:
        print(f"toulbar2 ({configuration}) failed on {path.stem}: {error}", file=sys.stderr)
        return Run("toulbar2", False, time_limit, None, flags=flags)
    assignment, seconds = result["assignment"], result["seconds"]
    log10 = None if assignment is None else model.log10(assignment)
    if log10 == -math.inf:
        return Run("toulbar2", False, seconds, None, flags=flags)
    return Run("toulbar2", result["proved"] and seconds <= time_limit, seconds, log10, flags=flags)
