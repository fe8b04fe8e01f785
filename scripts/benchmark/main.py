"""Runs the chosen instances, and reports on them."""

import json
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from . import anytime, checks, environment, instances, report
from .instances import Instance
from .model import Model
from .options import parse_options
from .plot import save_plot
from .runs import Point, Result, Run
from .solvers import SolverError, run_aogrid, run_exact_peer, run_toulbar2
from .tasks import TASKS
from .toulbar2 import CONFIGURATIONS


def main() -> int:
    options = parse_options()
    peers = TASKS[options.task].packages if options.live else ()
    environment.require([*peers, *["matplotlib"] * bool(options.plot)])
    options.binary = (options.binary or environment.release_binary()).resolve()
    chosen = choose(options)
    if options.anytime:
        return compare(chosen, options)

    results = []
    try:
        for result in measure_all(chosen, options):
            results.append(result)
    except KeyboardInterrupt:
        print(f"\ninterrupted after {len(results)} of {len(chosen)} instances")
    if results:
        print(f"\n{report.summary(results, TASKS[options.task])}")
        if options.save:
            options.save.write_text(json.dumps([asdict(each) for each in results], indent=1) + "\n")
        if options.plot:
            save_plot(options.plot, results, options.time_limit)
    return int(len(results) < len(chosen) or any(result.faults for result in results))


def compare(chosen: list[Instance], options: Namespace) -> int:
    field = {}
    for algorithm in options.anytime:
        print(f"\n{algorithm}")
        extra = [*options.extra, "--algorithm", algorithm]
        field[algorithm] = list(measure_all(chosen, Namespace(**vars(options) | {"extra": extra})))
    print(f"\n{anytime.table(field, options.time_limit)}")
    if options.save:
        saved = {name: [asdict(each) for each in results] for name, results in field.items()}
        options.save.write_text(json.dumps(saved, indent=1) + "\n")
    if options.plot:
        anytime.save_plot(options.plot, field, options.time_limit)
    return int(any(result.faults for results in field.values() for result in results))


def measure_all(chosen: list[Instance], options: Namespace) -> Iterator[Result]:
    """Prints each result as it comes."""
    print(report.HEADER, flush=True)
    # Processes, so that checking one answer does not delay the clock of another run.
    with ProcessPoolExecutor(options.jobs) as pool:
        each = pool.map if options.jobs > 1 else map
        for result in each(partial(measure_in_new_folder, options=options), chosen):
            print(report.row(result, TASKS[options.task]), flush=True)
            yield result


def measure_in_new_folder(instance: Instance, options: Namespace) -> Result:
    with tempfile.TemporaryDirectory(prefix="aogrid-bench-") as folder:
        return measure(instance, Path(folder), options)


def choose(options: Namespace) -> list[Instance]:
    """The instances that have one of the names or are in one of the families; all by default."""
    if options.generated:
        known = instances.generated(options.binary)
    else:
        known = instances.from_corpus(options.corpus, TASKS[options.task].folder)
    for asked, choices in [
        (options.family, {instance.family for instance in known}),
        (options.name, {instance.name for instance in known}),
    ]:
        if unknown := set(asked) - choices:
            sys.exit(f"error: no {', '.join(sorted(unknown))} among {', '.join(sorted(choices))}")
    chosen = [each for each in known if each.family in options.family or each.name in options.name]
    return chosen or known


def measure(instance: Instance, folder: Path, options: Namespace) -> Result:
    task, text = TASKS[options.task], instance.text()
    model = Model.parse(text, instance.evidence, instance.query)
    if options.shuffle is not None:
        model = model.shuffled(options.shuffle)
        text = model.text()
    path = folder / f"{instance.name}.uai"
    model.save(path, text)

    command = [options.binary, "solve", path, "--json", "--task", options.task]
    command += ["--time-limit", options.time_limit, "--threads", options.threads]
    command += ["--memory", options.memory, *options.extra]
    trace = folder / "trace"
    if options.task == "mmap" or options.anytime:
        command += ["--trace", trace]
    failed = Run("aogrid", False, options.time_limit, None)
    result = Result(instance.name, instance.family, failed, "failed", {}, instance.recorded)
    result.published = instance.published
    if options.task == "mar" and options.shuffle is None:
        result.marginals = instance.marginals
    try:
        runs = run_aogrid(list(map(str, command)), options.time_limit, options.repeat)
    except SolverError as error:
        return replace(result, faults=[str(error)])
    seconds, answer = runs[0]
    result.status, result.stats = answer["status"], answer["stats"]
    if trace.exists():
        points = map(json.loads, trace.read_text().splitlines())
        result.trace = [Point(at["seconds"], at["lower_log10"], at["upper_log10"]) for at in points]
    if options.task == "map":
        result.refutations = list(checks.refutations(answer, model, result.recorded))
    proved = result.status != "stopped"
    value = answer["log10" if task.is_sum else "lower_log10"]
    result.ours = Run("aogrid", proved, seconds, value, answer["upper_log10"])

    if options.live and task.is_sum:
        result.against_live = options.shuffle is not None
        result.live = run_exact_peer(path, model, options.time_limit)
    elif options.live:
        result.against_live = options.generated or options.shuffle is not None
        configurations = options.toulbar2 or configurations_for(result)
        live = run_toulbar2(path, model, configurations, options.time_limit, options.repeat)
        if refutations := list(checks.refutations(answer, model, [live])):
            result.refutations += [f"live {refutation}" for refutation in refutations]
            live = replace(live, proved=False)
        result.live = live
    faults = (fault for _, each in runs for fault in task.check(result, each, model))
    result.faults = list(dict.fromkeys(faults))
    return result


def configurations_for(result: Result) -> list[str]:
    if result.against_live:
        return list(CONFIGURATIONS)
    recorded = {run.flags for run in result.recorded if run.solver == "toulbar2"}
    return [name for name, flags in CONFIGURATIONS.items() if flags in recorded] or ["default"]
