// The dashboard: the token, the lists of jobs and workers, and asking the master again and again.
"use strict";

const POLL_MS = 1000;
/** A slow reply is asked for less often, so that watching costs the master little. */
const REST_FACTOR = 100;
const LONGEST_REST_MS = 15000;
const notice = document.getElementById("notice");
/** Counts the pages shown. A poll for an earlier one ends. */
let visit = 0;

class Refusal extends Error {}

async function ask(path) {
  const response = await fetch(`api/${path}`, { headers: { Authorization: `Bearer ${sessionStorage.token}` } });
  if (response.ok) return response;
  throw Object.assign(new Refusal(await response.text()), { status: response.status });
}

/** Calls `step` while the page is in view, until it returns false. It gets a way to ask the master. */
async function poll(step) {
  const own = visit;
  while (own === visit) {
    let busyMs = 0;
    const json = async (path) => {
      const response = await ask(path);
      busyMs += Number(response.headers.get("Server-Timing")?.split("=")[1] ?? 0);
      const value = await response.json();
      if (own !== visit) throw new Refusal("the page has changed");
      return value;
    };
    try {
      const goesOn = document.hidden || (await step(json));
      notice.textContent = "";
      if (!goesOn) return;
    } catch (error) {
      if (own !== visit) return;
      if (error.status === 401) return signIn("The master refused that token.");
      if (error.status === 404) return main.replaceChildren(make("section.wide", make("p", "The master has no such job.")));
      if (!(error instanceof Refusal || /fetch|load failed|network/i.test(error.message))) throw error;
      notice.textContent = "No answer from the master. Trying again…";
    }
    await new Promise((resume) => setTimeout(resume, Math.min(Math.max(POLL_MS, REST_FACTOR * busyMs), LONGEST_REST_MS)));
  }
}

function signIn(refusal) {
  delete sessionStorage.token;
  const field = Object.assign(make("input"), { type: "password", autocomplete: "off", ariaLabel: "Token", placeholder: "Token", required: true, pattern: "\\s*[0-9a-fA-F]+\\s*" });
  const form = make("form.controls", field, make("button", "Open"));
  form.onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.token = field.value.trim();
    route();
  };
  const advice = "Open dashboard.html from the master's state folder, or paste the contents of dashboard.token.";
  main.replaceChildren(make("section.wide", make("h1", "This dashboard needs its token"), make("p", advice), refusal && make("p.failure", refusal), form));
}

/** Each column is a heading, classes for its cells, and how a row fills it. */
function table(columns, rows, whenEmpty) {
  if (!rows.length) return hint(whenEmpty);
  const line = (row) => make("tr", columns.map(([, classes, cell]) => make(`td${classes}`, cell(row))));
  return make("table", make("tr", columns.map(([heading, classes]) => make(`th${classes}`, heading))), rows.map(line));
}

function showCluster() {
  document.title = "aogrid";
  const bound = (which) => ({ progress }) => boundsOf(progress).show(boundsOf(progress)[which]);
  const jobColumns = [
    ["Job", ".optional", (job) => String(job.id)],
    ["Name", ".name", (job) => Object.assign(make("a", job.name), { href: `#/jobs/${job.id}` })],
    ["Status", "", (job) => badge(job.status)],
    ["Best", ".number.optional", bound("best")],
    ["Bound", ".number.optional", bound("bound")],
    ["Gap", ".number", bound("gap")],
    ["Time", ".number", (job) => timeSpan(job.progress.seconds)],
    ["Work left", ".number.optional", timeLeft],
  ];
  const workerColumns = [
    ["Name", ".name", (worker) => worker.name],
    ["Busy", ".number", (worker) => `${Math.min(worker.busy, worker.threads)} of ${worker.threads}`],
    ["", "", (worker) => bar(worker.busy / worker.threads)],
    ["Memory", ".number.optional", (worker) => `${(worker.memory_bytes / 2 ** 30).toFixed(1)} GiB`],
    ["Subproblems", ".number", (worker) => whole(worker.subproblems)],
  ];
  const [jobList, workerList, load] = [make("div.scroll"), make("div.scroll"), hint("")];
  [jobList.id, workerList.id] = ["jobs", "workers"];
  main.replaceChildren(make("section.wide", make("h2", "Jobs"), jobList), make("section.wide", make("h2", "Workers"), load, workerList));
  poll(async (json) => {
    const { jobs, workers } = await json("cluster");
    const busy = d3.sum(workers, (it) => Math.min(it.busy, it.threads));
    load.textContent = workers.length ? `${counted(workers.length, "worker")}; ${whole(busy)} of ${counted(d3.sum(workers, (it) => it.threads), "core")} busy.` : "";
    const focused = document.activeElement.getAttribute("href");
    jobList.replaceChildren(table(jobColumns, d3.sort(jobs, (job) => job.status !== "running"), "No job has been submitted. aogrid submit sends one."));
    [...jobList.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
    workerList.replaceChildren(table(workerColumns, workers, "No worker is connected. aogrid worker starts one."));
    return true;
  });
}

function showJob(id) {
  const page = new JobPage(async () => (await ask(`jobs/${id}/answer.csv`)).blob());
  let [answer, answered] = [null, null];
  poll(async (json) => {
    const job = await json(`jobs/${id}`);
    const { best, bound } = boundsOf(job.progress);
    const state = JSON.stringify([job.status, best, job.progress.confidence, bound == null && job.progress.done]);
    if (state !== answered && job.status !== "failed") [answer, answered] = [await json(`jobs/${id}/answer`), state];
    page.draw(job, answer);
    // One that has stopped may be resumed.
    return ["running", "stopped"].includes(job.status);
  });
}

function route() {
  visit += 1;
  window.onresize = null;
  const token = location.hash.match(/^#token=([0-9a-f]+)$/i)?.[1];
  if (token) {
    sessionStorage.token = token;
    history.replaceState(null, "", "#/");
  }
  const id = location.hash.match(/^#\/jobs\/(\d{1,18})$/)?.[1];
  if (!sessionStorage.token) signIn();
  else if (id) showJob(id);
  else showCluster();
}

document.getElementById("home").href = "#/";
window.onhashchange = route;
route();
