"""A master and its workers, as processes on this machine."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Cluster:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        self.daemons: list[subprocess.Popen[bytes]] = []

    def start(self, *arguments: str) -> None:
        command = [str(self.binary), *arguments]
        self.daemons.append(subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL))

    def run(self, *arguments: str) -> str:
        environment = {**os.environ, "AOGRID_ACCESS": "client.json"}
        command = [str(self.binary), *arguments]
        return subprocess.check_output(
            command, cwd=self.folder, env=environment, stderr=subprocess.DEVNULL, text=True
        )

    def master_seconds(self) -> float:
        threads = Path(f"/proc/{self.daemons[0].pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


@contextmanager
def cluster_of(binary: Path, workers: int, memory: str, threads: int = 1) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(binary, Path(folder))
        try:
            cluster.start("master", "--state", ".")
            while not (cluster.folder / "dashboard.html").exists():
                time.sleep(0.05)
            for number in range(1, workers + 1):
                limits = ["--threads", str(threads), "--memory", memory]
                cluster.start(
                    "worker", "--access", "worker.json", "--name", f"node-{number}", *limits
                )
            while len(cluster.run("workers").splitlines()) <= workers:
                time.sleep(0.2)
            yield cluster
        finally:
            for daemon in cluster.daemons:
                daemon.kill()
                daemon.wait()
