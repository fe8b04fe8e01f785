"""Algorithms compared by their mean solution quality and mean gap against time."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from .runs import Point, Result

# Each algorithm's results, on the same instances in the same order.
Field = dict[str, list[Result]]
# What a run's bounds at one moment are worth, given the best value known.
Measure = Callable[[Point, float | None], float]

SHARES_OF_LIMIT = [0.005, 0.05, 0.25, 1.0]
PLOTTED_MOMENTS = 120


def quality(point: Point, best: float | None) -> float:
    """1 at the best value known, a half at a tenth of its probability, 0 without an answer."""
    return 0.0 if point.lower is None or best is None else 1 / (1 + max(best - point.lower, 0))


def gap(point: Point, _: float | None) -> float:
    """0 at a proof, a half where the bounds differ tenfold, 1 while one is missing."""
    if point.lower is None or point.upper is None:
        return 1.0
    return 1 - 1 / (1 + max(point.upper - point.lower, 0))


MEASURES: dict[str, Measure] = {"quality": quality, "gap": gap}


def mean_at(field: Field, algorithm: str, measure: Measure, seconds: float) -> float:
    def worth(place: int, result: Result) -> float:
        values = [result.best_peer_log10, *(runs[place].ours.log10 for runs in field.values())]
        best = max((value for value in values if value is not None), default=None)
        past = [point for point in result.trace if point.seconds <= seconds]
        return measure(past[-1] if past else Point(seconds, None, None), best)

    return fmean(worth(place, result) for place, result in enumerate(field[algorithm]))


def table(field: Field, time_limit: float) -> str:
    columns = [(name, share * time_limit) for name in MEASURES for share in SHARES_OF_LIMIT]
    rows = [["algorithm", *(f"{name} {at:g} s" for name, at in columns), "proved", "peak MiB"]]
    rows.append(["---"] * len(rows[0]))
    for algorithm, results in field.items():
        means = [f"{mean_at(field, algorithm, MEASURES[name], at):.3f}" for name, at in columns]
        proved = f"{sum(result.ours.proved for result in results)}/{len(results)}"
        peak = max(result.stats.get("peak_memory_bytes", 0) for result in results)
        rows.append([algorithm, *means, proved, str(peak >> 20)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def save_plot(path: Path, field: Field, time_limit: float) -> None:
    from matplotlib.figure import Figure

    moments = [time_limit * 2000 ** (at / PLOTTED_MOMENTS - 1) for at in range(PLOTTED_MOMENTS + 1)]
    figure = Figure(figsize=(10, 4), layout="constrained")
    for place, (name, measure) in enumerate(MEASURES.items(), 1):
        axes = figure.add_subplot(1, len(MEASURES), place)
        for algorithm in field:
            means = [mean_at(field, algorithm, measure, at) for at in moments]
            axes.plot(moments, means, label=algorithm)
        axes.set(xscale="log", xlabel="wall seconds", ylabel=f"mean {name}", ylim=(-0.02, 1.02))
        axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)
