"""Gets the tools that a benchmark needs."""

import importlib.util
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORPUS = Path(os.environ.get("AOGRID_CORPUS", ROOT / "corpus"))


def require(packages: list[str]) -> None:
    """Starts this program again in the project's .venv, if Python lacks one of the packages."""
    missing = [name for name in packages if importlib.util.find_spec(name) is None]
    if not missing:
        return
    folder = ROOT / ".venv"
    python = folder / "bin" / "python"
    if Path(sys.prefix).resolve() == folder.resolve():
        subprocess.run([python, "-m", "pip", "install", "--quiet", *missing], check=True)
        importlib.invalidate_caches()
        return
    if not python.exists():
        venv.create(folder, with_pip=True, symlinks=True)
    os.execv(python, [str(python), *sys.argv])


def release_binary() -> Path:
    subprocess.run(["cargo", "build", "--release", "--package", "aogrid"], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "aogrid"
