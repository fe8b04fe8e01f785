// A job's page: its figures, its charts and its answer.
"use strict";

const SHOWN_ROWS = 240;
const QUESTIONS = { map: "Most probable assignment", mmap: "Marginal MAP", pr: "Probability of the evidence", mar: "Marginals" };
const STOPS = {
  time_limit: "It reached its time limit.",
  memory_limit: "It reached its memory limit.",
  i_bound: "Exact elimination needs a larger i-bound.",
  tolerance: "The interval is as narrow as was asked.",
  converged: "Belief propagation can do no better.",
  cancelled: "It was cancelled.",
};

function figures(job, answer) {
  const { progress } = job;
  const sampled = progress.confidence;
  const stop = job.status === "running" && progress.time_limit ? timeSpan(Math.max(progress.time_limit - progress.seconds, 0), 2) : null;
  const { isCost, best, bound, gap, show } = boundsOf(progress);
  const isSum = ["pr", "mar"].includes(answer?.task);
  const values = answer?.unit === "case" ? [["Cases answered", `${whole(answer.answered)} of ${whole(answer.total)}`]]
    : job.status === "infeasible" ? []
    : job.status === "solved" ? [[isCost ? "Least cost" : "log10", show(best)]]
    : [
      [isCost ? "Best cost" : isSum ? "Lower bound, log10" : "Best answer, log10", show(best)],
      [isCost ? "Lower bound" : "Upper bound", show(bound)],
      ["Gap", show(gap)],
      ["Estimate", isSum && answer.log10 != null ? show(answer.log10) : null],
      [`${sampled?.approximate ? "About " : ""}${100 * sampled?.level}% interval`, sampled && `${show(sampled.lower_log10)} to ${show(sampled.upper_log10)}`],
    ];
  const all = [...values, ["Time", timeSpan(progress.seconds)], ["Work left", timeLeft(job)], ["Stops in", stop], ["Nodes", progress.nodes ? abbreviated(progress.nodes) : null]];
  return make("dl", all.filter(([, value]) => value != null).map(([name, value]) => make("div", make("dt", name), make("dd", value))));
}

function answerRow({ name, text, shares }) {
  if (!shares.length) return make("div.row", `${name}: `, make("b", text));
  const share = ([state, value]) => make("div.share", make("span", state), bar(value), make("span.number", probability(value)));
  return make("div.row.marginal", make("b", name), shares.map(share), text && make("span.hint", text));
}

class JobPage {
  /** `download` resolves to the whole answer as CSV. */
  constructor(download) {
    const section = (id, title, wide) => {
      this[id] = Object.assign(make("div"), { id });
      return make(wide ? "section.wide" : "section", title && make("h2", title), this[id]);
    };
    main.replaceChildren(
      section("summary", null, true),
      section("bounds", "Bounds", true),
      section("race", "Dovetailing race", true),
      section("frontier", "Subproblems"),
      section("estimates", "Estimated against actual size"),
      section("timeline", "Cores", true),
      section("answer", "Answer", true),
      section("list", "The best assignments", true),
    );
    this.filter = Object.assign(make("input"), { type: "search", placeholder: "Find by name", ariaLabel: "Find by name" });
    this.filter.oninput = () => this.drawRows();
    this.button = make("button", "Download CSV");
    this.button.onclick = async () => save(await download(), `${this.job.name}.answer.csv`);
    [this.note, this.rows] = [hint(""), make("div.rows")];
    this.answer.append(this.note, make("div.controls", this.filter, this.button), make("div.scroll", this.rows));
    window.onresize = () => this.job && this.draw(this.job, this.result);
  }

  draw(job, answer) {
    const isNew = answer !== this.result;
    [this.job, this.result] = [job, answer];
    document.title = `${job.name} · aogrid`;
    const problem = job.failure ?? (job.lacks_workers && "No worker is connected, so the job is waiting.");
    const question = answer && `${answer.has_costs ? "Least-cost assignment" : QUESTIONS[answer.task]}${answer.unit === "case" ? ` for ${counted(answer.total, "case")}` : ""}. ${STOPS[answer.stop_reason] ?? ""}`;
    this.summary.replaceChildren(make("div", make("h1", job.name, " ", badge(job.status)), question && hint(question), problem && make("p.failure", problem), figures(job, answer)));
    const { charts } = job;
    const isSplit = charts.estimates.length > 1 || charts.running.length + charts.waiting.length > 0;
    const hasBounds = [...job.history, job.progress].some((it) => (boundsOf(it).best ?? boundsOf(it).bound ?? it.confidence) != null);
    this.frontier.parentNode.classList.toggle("wide", charts.estimates.length < 2);
    const panels = [
      [this.bounds, hasBounds && (job.history.length > 1 || job.status !== "solved"), (width) => boundsChart(job, ["pr", "mar"].includes(answer?.task), width)],
      [this.race, charts.race.some((it) => it.bounds.length), (width) => raceChart(job, answer?.winner, width)],
      [this.frontier, isSplit, (width) => frontierChart(charts, width)],
      [this.estimates, charts.estimates.length > 1, (width) => estimatesChart(charts, width)],
      [this.timeline, charts.cores.length > 0, (width) => timelineChart(job, width)],
    ];
    for (const [panel, isShown] of panels) panel.parentNode.hidden = !isShown;
    const widths = panels.map(([panel]) => panel.clientWidth);
    panels.forEach(([panel, isShown, chart], at) => isShown && panel.replaceChildren(...chart(widths[at])));
    this.answer.parentNode.hidden = !answer;
    if (!answer) this.list.parentNode.hidden = true;
    if (answer && isNew) this.drawRows();
  }

  drawRows() {
    const { rows, total, unit, task, is_final, conflict, log10, has_costs, solutions } = this.result;
    const wanted = this.filter.value.toLowerCase();
    const found = rows.filter((row) => row.name.toLowerCase().includes(wanted)).slice(0, SHOWN_ROWS);
    this.rows.replaceChildren(...found.map(answerRow));
    this.filter.hidden = total <= 12;
    this.button.hidden = !total && log10 == null;
    this.list.parentNode.hidden = solutions.length < 2;
    const listed = solutions.map(({ name, text }) => make("div.row", make("b", name), " ", text));
    this.list.replaceChildren(hint("Each by how it differs from the answer above. The download has them all in full."), make("div.scroll", listed));
    const standing = this.job.status === "infeasible" ? `Every assignment ${has_costs ? "is forbidden" : "has probability zero"}${conflict ? `: ${conflict}` : ""}.`
      : unit === "case" ? "The download has each case's states or marginals."
      : task === "pr" ? (log10 == null ? "There is no estimate." : `log10 ${is_final ? "is" : "is estimated at"} ${log10.toFixed(6)}.`)
      : !total ? (this.job.status === "running" ? "There is none yet." : "None was found.")
      : task === "mar" ? (is_final ? "Exact." : "These are estimates.")
      : is_final ? "Proved optimal." : "The best so far, not proved optimal.";
    const searched = total > rows.length ? ` Only the first ${whole(rows.length)} can be found here.` : "";
    this.note.textContent = `${standing}${found.length < total ? ` Showing ${found.length} of ${counted(total, unit)}.${searched}` : ""}`;
  }
}
