"""Times the reading of each format at two sizes, to show that it grows linearly."""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import aogrid

STATES = 16
LABELS = [f"s{state}" for state in range(STATES)]
# Too many distinct entries for the reader's memory of recent ones to help.
ROWS = [" ".join(f"{random.random():.6f}" for _ in LABELS) for _ in range(1000)]


def table() -> str:
    return "\n".join(random.choices(ROWS, k=STATES))


def tables(links: int) -> Iterator[str]:
    yield f"{STATES}\n{ROWS[0]}"
    yield from (f"{STATES**2}\n{table()}" for _ in range(links))


def uai(links: int) -> Iterator[str]:
    yield f"MARKOV\n{links + 1}\n{f'{STATES} ' * (links + 1)}\n{links + 1}\n1 0"
    yield from (f"2 {var} {var + 1}" for var in range(links))
    yield from tables(links)


def ergo(links: int) -> Iterator[str]:
    yield f"{links + 1}\n{f'{STATES} ' * (links + 1)}\n0"
    yield from (f"1 {var}" for var in range(links))
    yield from tables(links)


def bif(links: int) -> Iterator[str]:
    for var in range(links + 1):
        yield f"variable v{var} {{ type discrete [{STATES}] {{ {', '.join(LABELS)} }}; }}"
    yield f"probability (v0) {{ table {ROWS[0]}; }}"
    for var in range(links):
        rows = "".join(f"({label}) {random.choice(ROWS)};\n" for label in LABELS)
        yield f"probability (v{var + 1} | v{var}) {{\n{rows}}}"


def xmlbif(links: int) -> Iterator[str]:
    outcomes = "".join(f"<OUTCOME>{label}</OUTCOME>" for label in LABELS)
    yield "<BIF><NETWORK>"
    yield from (f"<VARIABLE><NAME>v{var}</NAME>{outcomes}</VARIABLE>" for var in range(links + 1))
    yield f"<DEFINITION><FOR>v0</FOR><TABLE>{ROWS[0]}</TABLE></DEFINITION>"
    for var in range(links):
        family = f"<FOR>v{var + 1}</FOR><GIVEN>v{var}</GIVEN>"
        yield f"<DEFINITION>{family}<TABLE>{table()}</TABLE></DEFINITION>"
    yield "</NETWORK></BIF>"


def net(links: int) -> Iterator[str]:
    yield from (f"node v{var} {{ states = ({' '.join(LABELS)}); }}" for var in range(links + 1))
    yield f"potential (v0) {{ data = ({ROWS[0]}); }}"
    yield from (
        f"potential (v{var + 1} | v{var}) {{ data = ({table()}); }}" for var in range(links)
    )


def wcsp(links: int) -> Iterator[str]:
    yield f"chain {links + 1} {STATES} {links} 1000000000\n{f'{STATES} ' * (links + 1)}"
    pairs = [(a, b) for a in range(STATES) for b in range(STATES)]
    tuples = "\n".join(f"{a} {b} {random.randrange(1000)}" for a, b in pairs)
    yield from (f"2 {var} {var + 1} 0 {len(pairs)}\n{tuples}" for var in range(links))


def clauses(lead: str) -> Callable[[int], Iterator[str]]:
    def lines(links: int) -> Iterator[str]:
        for var in range(1, 4 * links):
            yield from (f"{lead}{var} -{var + step} {var + 7} 0" for step in range(1, 6))

    return lines


FORMATS = {
    "uai": uai,
    "lg": uai,
    "erg": ergo,
    "bif": bif,
    "xml": xmlbif,
    "net": net,
    "wcsp": wcsp,
    "cnf": clauses(""),
    "wcnf": clauses("17 "),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for extension, lines in FORMATS.items():
            for links in [16_000, 160_000]:
                path = Path(folder) / f"model.{extension}"
                with path.open("w") as file:
                    file.writelines(f"{line}\n" for line in lines(links))
                started = time.perf_counter()
                model = aogrid.load(path)
                seconds, megabytes = time.perf_counter() - started, path.stat().st_size / 1e6
                print(
                    f"{extension:5}{megabytes:6.0f} MB{megabytes / seconds:6.0f} MB/s", flush=True
                )
                del model
                path.unlink()


if __name__ == "__main__":
    main()
