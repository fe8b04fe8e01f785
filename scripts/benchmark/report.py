"""The table of instances, and the figures that sum it up."""

from collections.abc import Iterable
from statistics import geometric_mean

from .runs import Result, Run
from .tasks import TASKS, Task

# Added to both times of a ratio, so that noise in the shortest runs does not dominate.
OFFSET_SECONDS = 0.01
UNPROVED_SECONDS = 20.0

_ROW = "{:<18} {:>7} {:<10} {:>13} {:>8} {:>8} {:>6} {:>7} {:>9} {:>15} {:>7} {:>7}"
HEADER = _ROW.format(
    *["instance", "seconds", "status", "log10", "vs peers", "gap", "first"],
    *["nodes/s", "entries/s", "best recorded", "live", "speedup"],
)


def speedup(ours: Run, peer: Run) -> float:
    seconds = ours.seconds if ours.proved else max(ours.seconds, UNPROVED_SECONDS)
    return (peer.seconds + OFFSET_SECONDS) / (seconds + OFFSET_SECONDS)


def row(result: Result, task: Task = TASKS["map"]) -> str:
    ours, stats, peer, live = result.ours, result.stats, result.best_peer, result.live
    recorded = None if result.against_live else peer
    gap = None if ours.proved else _difference(ours.upper_log10, ours.log10)
    line = _ROW.format(
        result.name,
        f"{ours.seconds:.4f}" if ours.seconds < 1 else f"{ours.seconds:.2f}",
        "WRONG" if result.faults else result.status,
        _number(ours.log10, ".6f"),
        _number(_lead(result, task), "+.3g"),
        _number(gap, ".3g"),
        _number(stats.get("first_answer_seconds"), ".3f"),
        _millions(stats.get("nodes_per_second")),
        _millions(stats.get("table_entries_per_second")),
        f"{recorded.solver} {recorded.seconds:6.3f}" if recorded else "-",
        "-" if live is None else f"{live.seconds:.3f}" if live.proved else "no",
        f"{speedup(ours, peer):.2f}" if peer else "-",
    )
    faults = [f"  WRONG: {fault}" for fault in result.faults]
    notes = [f"  note: {refutation}" for refutation in result.refutations]
    return "\n".join([line, *faults, *notes])


def summary(results: list[Result], task: Task = TASKS["map"]) -> str:
    return "\n".join(
        [
            *_speedup_table(results),
            "",
            *_machine_ratio(results),
            *task.figures(results),
            *_lists(results, task),
        ]
    )


def _speedup_table(results: list[Result]) -> list[str]:
    solvers = sorted({run.solver for result in results for run in result.rivals})
    with_live = any(result.live and not result.against_live for result in results)

    def line(label: str, members: list[Result]) -> list[str]:
        columns = [[(member.ours, member.best_peer) for member in members]]
        columns += [
            [
                (member.ours, run)
                for member in members
                for run in member.rivals
                if run.solver == name
            ]
            for name in solvers
        ]
        if with_live:
            columns.append([(member.ours, member.live) for member in members])
        proved = sum(member.ours.proved for member in members)
        return [label, f"{proved}/{len(members)}", *map(_mean_speedup, columns)]

    families = dict.fromkeys(result.family for result in results)
    table = [["speedup over", "proved", "best peer", *solvers, *["live"] * with_live]]
    table += [line(name, [each for each in results if each.family == name]) for name in families]
    table.append(line("overall", results))
    return [f"{label:<14}" + "".join(f"{cell:>15}" for cell in cells) for label, *cells in table]


def _mean_speedup(pairs: Iterable[tuple[Run, Run | None]]) -> str:
    ratios = [speedup(ours, peer) for ours, peer in pairs if peer and peer.proved]
    return f"{geometric_mean(ratios):.2f}x ({len(ratios)})" if ratios else "-"


def _machine_ratio(results: list[Result]) -> list[str]:
    """How this machine compares with the one that the peers were recorded on."""
    ratios = [
        (live.seconds + OFFSET_SECONDS) / (run.seconds + OFFSET_SECONDS)
        for result in results
        if (live := result.live) and live.proved and not result.against_live
        for run in result.recorded
        if run.proved and (run.solver, run.flags) == (live.solver, live.flags)
    ]
    if not ratios:
        return []
    ratio = geometric_mean(ratios)
    overall = geometric_mean(
        speedup(each.ours, each.best_peer) for each in results if each.best_peer
    )
    return [
        f"live / recorded time: {ratio:.2f} ({len(ratios)}); "
        f"overall speedup scaled by it: {overall * ratio:.2f}x"
    ]


def _lists(results: list[Result], task: Task) -> list[str]:
    def slow(result: Result) -> bool:
        peer = result.best_peer
        return peer is not None and result.ours.seconds > 2 * peer.seconds + 0.05

    def worse(result: Result) -> bool:
        if task.is_sum:
            return False
        if result.ours.log10 is None:
            return result.best_peer_log10 is not None
        return (_lead(result, task) or 0) < 0

    proved = [result for result in results if result.ours.proved]
    unproved = [result for result in results if not result.ours.proved]
    groups = {
        "proofs missed": [each for each in unproved if any(run.proved for run in each.peers)],
        "proofs that no peer has": [
            each for each in proved if each.peers and not any(run.proved for run in each.peers)
        ],
        "slower than 2 x best peer + 50 ms": list(filter(slow, results)),
        "unproved and worse than a peer": list(filter(worse, unproved)),
        "no answer": [each for each in unproved if each.ours.log10 is None],
        **task.groups(results),
        "a peer's proof refuted": [each for each in results if each.refutations],
        "WRONG ANSWERS": [each for each in results if each.faults],
    }
    lines = [
        " ".join([f"{label}: {len(members)}", *(member.name for member in members)])
        for label, members in groups.items()
        if members or not label.isupper()
    ]
    first, name = max((each.stats.get("first_answer_seconds") or 0, each.name) for each in results)
    return [f"slowest first answer: {first:.3f} s ({name})", *lines]


def _lead(result: Result, task: Task) -> float | None:
    """How far aogrid's value is above the best of any peer, or for a sum the exact one."""
    peer = result.best_peer
    exact = peer.log10 if peer else float(result.published) if result.published else None
    lead = _difference(result.ours.log10, exact if task.is_sum else result.best_peer_log10)
    precision = task.precision(result.best_peer_log10 or 0)
    return 0.0 if lead is not None and abs(lead) <= precision else lead


def _difference(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _millions(rate: float | None) -> str:
    return f"{rate / 1e6:.1f}M" if rate else "-"
