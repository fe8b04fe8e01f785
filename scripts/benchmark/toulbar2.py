"""Solves one model with pytoulbar2: `toulbar2.py MODEL CONFIGURATION SECONDS`.

The time covers reading and solving, but not starting Python.
"""

import json
import sys
import time

# The command-line flags that each configuration stands for.
CONFIGURATIONS = {
    "default": "",
    "btd": "-p=-8 -O=-3 -B=1",
    "vac": "-A -P=1000 -T=1000 -vacint -rasps",
}


def solve(path: str, configuration: str, time_limit: int) -> dict[str, object]:
    import pytoulbar2

    started = time.perf_counter()
    solver = pytoulbar2.CFN(vac=int(configuration == "vac"))
    option = solver.Option
    if configuration == "btd":
        option.elimDegree_preprocessing = -8
        # Without a cap on its tables, a negative degree eliminates nothing.
        option.elimSpaceMaxMB = 128
        option.setVarOrder("-3")
        option.btdMode = 1
    elif configuration == "vac":
        option.costThresholdPreS = option.costThresholdS = "1000"
        option.FullEAC = True
        option.useRASPS = 1
    try:
        # `solver.Read` would go on to copy every domain into Python.
        solver.CFN.read(path)
        solution = solver.Solve(timeLimit=time_limit)
    except solver.Contradiction:
        solution = None
    return {
        "seconds": time.perf_counter() - started,
        "proved": not option.limited,
        "assignment": solution[0] if solution else None,
    }


if __name__ == "__main__":
    print("\n" + json.dumps(solve(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
