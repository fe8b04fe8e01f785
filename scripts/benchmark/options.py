"""The command line."""

import argparse
from pathlib import Path

from .environment import CORPUS
from .tasks import TASKS
from .toulbar2 import CONFIGURATIONS


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Times aogrid, checks every answer, and compares it with other solvers. "
        "A wrong answer gives exit status 1.",
    )
    add = parser.add_argument_group("instances").add_argument
    add(
        "--corpus",
        type=Path,
        default=CORPUS,
        metavar="DIR",
        help="holds instances.tsv, peers.tsv and TASK/NAME.uai.gz "
        "(default: $AOGRID_CORPUS, or else corpus/)",
    )
    add("--generated", action="store_true", help="run a fixed list of generated models instead")
    add("--task", type=str.lower, choices=list(TASKS), default="map")
    add("--family", type=_names, action="extend", default=[], help="repeat, or list with commas")
    add("--name", type=_names, action="extend", default=[], help="repeat, or list with commas")
    add("--shuffle", type=int, metavar="SEED", help="permute variables, states and factors")

    add = parser.add_argument_group("runs").add_argument
    add("--time-limit", type=_seconds, default=20.0, metavar="SECONDS", help="default: 20")
    add("--threads", type=int, default=1, metavar="N", help="default: 1")
    add("--jobs", type=int, default=1, metavar="N", help="instances to run at once (default: 1)")
    add("--anytime", type=_names, metavar="ALGORITHM,...", help="compare their bounds against time")
    add("--memory", default="8GiB", metavar="SIZE", help="default: 8GiB")
    add("--binary", type=Path, metavar="FILE", help="default: build target/release/aogrid")
    add("--repeat", type=int, default=1, metavar="N", help="best of N, for runs under a second")
    add("--no-live", dest="live", action="store_false", help="do not run the peers")
    add(
        "--toulbar2",
        type=_names,
        metavar=",".join(CONFIGURATIONS),
        help="configurations to run live, of which the best counts "
        "(default: the one recorded as best, or all if the model is shuffled or generated)",
    )
    add("extra", nargs="*", metavar="-- ARGUMENT", help="passed on to aogrid solve")

    add = parser.add_argument_group("output").add_argument
    add("--save", type=Path, metavar="FILE.json", help="every figure of every run")
    add(
        "--plot", type=Path, metavar="FILE.svg", help="proofs against time, or the --anytime curves"
    )

    options = parser.parse_args()
    if options.repeat < 1 or options.jobs < 1:
        parser.error("--repeat and --jobs must be at least 1")
    if options.generated and options.task != "map":
        parser.error("--generated needs --task map")
    options.live = options.live and bool(TASKS[options.task].packages) and not options.anytime
    if not set(options.toulbar2 or []) <= set(CONFIGURATIONS):
        parser.error(f"--toulbar2 takes any of {', '.join(CONFIGURATIONS)}")
    if not options.generated and not (options.corpus / "instances.tsv").is_file():
        parser.error(f"{options.corpus} has no instances.tsv: pass --corpus or --generated")
    if options.binary and not options.binary.is_file():
        parser.error(f"{options.binary} does not exist")
    for path in (options.save, options.plot):
        if path and not path.parent.is_dir():
            parser.error(f"{path.parent} is not a folder")
    return options


def _names(text: str) -> list[str]:
    return text.split(",")


def _seconds(text: str) -> float:
    return float(text.removesuffix("s"))
