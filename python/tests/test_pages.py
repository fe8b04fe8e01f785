"""The dashboard and the report, in Chromium. AOGRID_TEST_BROWSER=1 makes its absence a failure."""

import os
import re
import shutil
import subprocess
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect, sync_playwright

TAG = "<img src=x onerror=alert(1)>"
MODEL = f"""network n {{}}
variable "{TAG}" {{ type discrete [2] {{ "</script><b>", "=1+1" }}; }}
probability ("{TAG}") {{ table 0.25, 0.75; }}"""

expect.set_options(timeout=120_000)


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    if not chromium and not os.environ.get("AOGRID_TEST_BROWSER"):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: errors.append(dialog.message))
        yield page
        assert not errors


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    return download.value.path().read_text()


def address(cluster):
    return re.search(r"http://127\.0\.0\.1:\d+/", (cluster.folder / "log").read_text())[0]


def test_the_dashboard_follows_a_job_to_its_end(cluster, command, page):
    model = cluster.folder / f"{TAG}.uai"
    sizes = ["--variables", "22", "--states", "4", "--edges", "130"]
    subprocess.run([command, "generate", "potts", *sizes, "--output", model], check=True)
    slowly = ["--algorithm", "aobb", "--i-bound", "3"]
    # The job waits for a worker, so that the page is open before any bound moves.
    cluster.daemons[1].terminate()
    cluster.daemons[1].wait()
    job = cluster.run("submit", model, *slowly, "--detach")
    page.goto((cluster.folder / "dashboard.html").as_uri())
    page.get_by_role("link", name=model.name).click()
    expect(page.locator("h1")).to_have_text(f"{model.name} running")
    assert "token" not in page.url and page.locator("#bounds .series").count() == 0

    access = cluster.folder / "worker.json"
    cluster.start("worker", "--access", access, "--threads", "2", "--name", "<i>worker</i>")
    expect(page.locator("#bounds .series")).to_have_count(2)
    expect(page.locator("h1 .status")).to_have_text("solved")
    for line in page.locator("#bounds .series").all():
        assert len(set(re.findall(r",([-\d.]+)", line.get_attribute("d")))) > 1
    for drawn in ["#frontier rect", "#estimates circle", "#timeline .work"]:
        assert page.locator(drawn).count() > 0
    expect(page.locator("#answer .row")).to_have_count(22)
    table = downloaded(page)
    page.get_by_role("link", name="aogrid").click()
    expect(page.locator("#workers")).to_contain_text("<i>worker</i>")

    cluster.run("result", job, "--report", "job.html")
    page.context.set_offline(True)
    page.goto((cluster.folder / "job.html").as_uri())
    expect(page.locator("h1")).to_have_text(f"{model.name} solved")
    assert page.locator("#timeline .work").count() > 0 and downloaded(page) == table


def test_a_report_works_offline_and_shows_names_as_text(tmp_path, command, page):
    (tmp_path / "tags.bif").write_text(MODEL)
    page.context.set_offline(True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    subprocess.run(
        [command, "solve", "tags.bif", "--task", "mar", "--report", "r.html"],
        cwd=tmp_path,
        check=True,
    )
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator(".marginal b")).to_have_text(TAG)
    expect(page.locator(".share")).to_have_text(["</script><b>0.2500", "=1+10.7500"])
    widths = [bar.bounding_box()["width"] for bar in page.locator(".bar i").all()]
    assert widths[1] == pytest.approx(3 * widths[0], abs=1)
    assert page.locator("img").count() == 0 and len(requests) == 1
    assert f"{TAG},'=1+1,0.7" in downloaded(page)


def test_a_report_shows_the_race_and_the_best_assignments(tmp_path, command, page):
    subprocess.run(
        [command, "generate", "grid", "--side", "25", "--output", "g.uai"], cwd=tmp_path, check=True
    )
    racing = ["--algorithm", "aobb", "--dovetail", "3", "--best", "4", "--report", "r.html"]
    subprocess.run([command, "solve", "g.uai", *racing], cwd=tmp_path, check=True)
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator("#race .series")).to_have_count(3)
    expect(page.locator("#race")).to_contain_text("aobb")
    expect(page.locator("#list .row")).to_have_count(4)
    assert len(downloaded(page).splitlines()) == 1 + 4 * 625


def test_without_its_token_the_dashboard_gives_nothing_away(cluster):
    (cluster.folder / "secret-name.bif").write_text(MODEL)
    cluster.run("submit", "secret-name.bif")
    token = (cluster.folder / "dashboard.token").read_text()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            with direct.open(
                urllib.request.Request(address(cluster) + path, None, headers)
            ) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    worker = re.search(r'"token": "(\w+)"', (cluster.folder / "worker.json").read_text())[1]
    for path in ["cluster", "jobs/1", "jobs/9", "jobs/1/answer", "jobs/1/answer.csv"]:
        for wrong in [None, "0" * 64, worker]:
            assert get(f"api/{path}", wrong) == get("metrics", wrong) == (401, "")
    assert "secret-name" not in get("", None)[1] and "secret-name" in get("api/cluster", token)[1]
    assert 'aogrid_jobs{status="solved"} 1' in get("metrics", token)[1]
    assert token not in (cluster.folder / "log").read_text()
    for name in ["dashboard.token", "dashboard.html"]:
        assert (cluster.folder / name).stat().st_mode & 0o077 == 0
