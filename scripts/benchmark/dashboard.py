"""Times the dashboard in Chromium on a large cluster, and what an open page costs a job."""

import argparse
import json
import random
import shutil
import signal
import statistics
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmark.cluster import Cluster, cluster_of
from benchmark.environment import release_binary
from benchmark.shapes import cliques, scattered, write

LONG_TASKS = """
window.longest = 0;
new PerformanceObserver((list) => {
  for (const task of list.getEntries()) window.longest = Math.max(window.longest, task.duration);
}).observe({ type: "longtask" });
"""
SHORTEST_REPORTED_MS = 50
JOB_SECONDS = 10
SLOWLY = ["--algorithm", "aobb", "--i-bound", "2"]


def submit(cluster: Cluster, *options: str) -> str:
    return cluster.run("submit", "model.uai", "--detach", *SLOWLY, *options).strip()


def show(cluster: Cluster, page: Page, job: str) -> None:
    page.goto((cluster.folder / "dashboard.html").as_uri())
    page.locator(f'a[href="#/jobs/{job}"]').click()


def time_page(cluster: Cluster, page: Page, job: str) -> None:
    """The workers are frozen meanwhile, since they would share the browser's cores."""
    for worker in cluster.daemons[1:]:
        worker.send_signal(signal.SIGSTOP)
    started = time.perf_counter()
    show(cluster, page, job)
    page.locator("#frontier rect").first.wait_for()
    opening = time.perf_counter() - started
    page.wait_for_timeout(4000)
    legend = " ".join(page.locator("#frontier .legend").inner_text().split())
    print(f"workers: {len(cluster.daemons) - 1}; subproblems: {legend}")
    longest = max(page.evaluate("window.longest"), SHORTEST_REPORTED_MS)
    print(f"  both pages drawn in {opening:.2f} s; no task over {longest:.0f} ms")


def many_workers(binary: Path, page: Page) -> None:
    with cluster_of(binary, 200, "96MiB") as cluster:
        write(cluster.folder / "model.uai", scattered(30, 4, 200))
        job = submit(cluster, "--frontier", "count:10000")
        time.sleep(30)
        time_page(cluster, page, job)


def many_subproblems(binary: Path, page: Page) -> None:
    with cluster_of(binary, 1, "4GiB") as cluster:
        write(cluster.folder / "model.uai", cliques(100_000, 3, 2))
        job = submit(cluster, "--frontier", "depth:1")
        while not json.loads(cluster.run("result", job, "--json"))["stats"]["subproblems"]:
            time.sleep(1)
        time_page(cluster, page, job)


def overhead(cluster: Cluster, page: Page, pairs: int) -> None:
    write(cluster.folder / "model.uai", scattered(40, 4, 300))
    nodes: dict[str, list[float]] = {"closed": [], "open": []}
    busy: dict[str, list[float]] = {"closed": [], "open": []}
    for state in ["closed", "open"] * pairs:
        page.goto("about:blank")
        before, job = cluster.master_seconds(), submit(cluster, "--time-limit", str(JOB_SECONDS))
        if state == "open":
            show(cluster, page, job)
        answer = json.loads(cluster.run("result", job, "--wait", "--json"))
        nodes[state].append(answer["stats"]["nodes"] / 1e6)
        busy[state].append((cluster.master_seconds() - before) / JOB_SECONDS)
    for state, counts in nodes.items():
        spread = f"{min(counts):.1f} to {max(counts):.1f}"
        print(f"page {state}: {statistics.median(counts):.1f} million nodes ({spread}); ", end="")
        print(f"the master takes {statistics.median(busy[state]):.2%} of a core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path)
    parser.add_argument("--pairs", type=int, default=5, help="of jobs, with and without a page")
    options = parser.parse_args()
    binary = (options.binary or release_binary()).resolve()
    random.seed(1)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.add_init_script(LONG_TASKS)
        many_workers(binary, page)
        many_subproblems(binary, page)
        with cluster_of(binary, 1, "2GiB") as cluster:
            overhead(cluster, page, options.pairs)


if __name__ == "__main__":
    main()
