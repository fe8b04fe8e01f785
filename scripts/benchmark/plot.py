"""Instances proved against time."""

from collections import defaultdict
from pathlib import Path

from .runs import Result


def save_plot(path: Path, results: list[Result], time_limit: float) -> None:
    from matplotlib.figure import Figure

    times: dict[str, list[float]] = defaultdict(list)
    for result in results:
        runs = {"aogrid": result.ours, "best peer": result.best_peer}
        runs |= {run.solver: run for run in result.rivals}
        if not result.against_live:
            runs["toulbar2, live"] = result.live
        for label, run in runs.items():
            if run and run.proved:
                times[label].append(run.seconds)

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    end = max([time_limit, *(max(seconds) for seconds in times.values())])
    for label, seconds in times.items():
        axes.step(
            [min(seconds), *sorted(seconds), end],
            [*range(len(seconds) + 1), len(seconds)],
            where="post",
            label=f"{label} ({len(seconds)})",
            linewidth=2.5 if label == "aogrid" else 1.2,
            linestyle="--" if label == "best peer" else "-",
        )
    axes.set(xscale="log", xlabel="wall seconds", ylabel=f"instances proved, of {len(results)}")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path)
