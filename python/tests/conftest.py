import subprocess
import sys
import time
from pathlib import Path

import pytest

COMMAND = Path(sys.executable).with_name("aogrid")


class Cluster:
    """A master and a worker, run by the command that the package installs."""

    def __init__(self, folder):
        self.folder, self.access, self.daemons = folder, folder / "client.json", []

    def start(self, *arguments):
        with (self.folder / "log").open("a") as log:
            self.daemons.append(subprocess.Popen([COMMAND, *arguments], stderr=log))

    def run(self, *arguments):
        command = [COMMAND, *arguments, "--access", self.access]
        return subprocess.check_output(command, cwd=self.folder, text=True).strip()


@pytest.fixture
def command():
    return COMMAND


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    try:
        cluster.start("master", "--state", tmp_path)
        while not cluster.access.exists():
            assert cluster.daemons[0].poll() is None
            time.sleep(0.02)
        access = tmp_path / "worker.json"
        cluster.start("worker", "--access", access, "--threads", "2", "--name", "<i>worker</i>")
        yield cluster
    finally:
        for daemon in cluster.daemons:
            daemon.kill()
            daemon.wait()
