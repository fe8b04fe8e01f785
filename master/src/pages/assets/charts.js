// The charts of a job. Each takes its data and a width, and returns the elements to show.
"use strict";

const HEIGHT = 250;
const MARGIN = { top: 8, right: 24, bottom: 38 };
/** In the order of the letters in a core's strip. */
const KINDS = [["purple", "reducing and ordering"], ["orange", "building the heuristic"], ["teal", "local search"], ["blue", "search"], ["green", "elimination"], ["red", "sampling"]];
const colour = (name) => `var(--${name})`;
const hint = (text) => make("p.hint", text);

function canvas(width, height, label) {
  return d3.create("svg").attr("width", width).attr("height", height).attr("role", "img").attr("aria-label", label);
}

/** A logarithmic scale is one of time. It gets round times that are far enough apart. */
function ticksOf(scale, count) {
  if (!scale.base) return scale.ticks(count);
  const [low, high] = scale.domain();
  if (high < 4 * low) return d3.ticks(low, high, Math.max(3, count / 2));
  const small = d3.range(-9, 2).map((power) => 10 ** power);
  const round = [...small, 60, 600, 3600, 86400, 864000, 31557600 * 2];
  const finer = [...small.slice(0, -1).flatMap((it) => [2 * it, 5 * it]), 30, 120, 300, 1800, 10800, 28800, 259200];
  const ticks = [];
  for (const time of [...round, ...finer].filter((it) => it >= low && it <= high)) {
    if (ticks.every((it) => Math.abs(Math.log(time / it)) >= (0.7 * Math.log(high / low)) / count)) ticks.push(time);
  }
  return ticks;
}

function timeAxis(svg, x, height, title) {
  const bottom = height - MARGIN.bottom;
  const ticks = ticksOf(x, Math.max(3, Math.floor((x.range()[1] - x.range()[0]) / 85)));
  const axis = d3.axisBottom(x).tickValues(ticks).tickFormat((it) => timeSpan(it, 2)).tickSize(MARGIN.top - bottom).tickPadding(6);
  svg.append("g").attr("class", "axis").attr("transform", `translate(0,${bottom})`).call(axis);
  svg.append("text").attr("x", d3.mean(x.range())).attr("y", height - 4).attr("text-anchor", "middle").text(title);
}

/** A frame with times along it. Sets the ranges of both scales. */
function plot(width, x, y, titles, yFormat = y.tickFormat(5)) {
  const svg = canvas(width, HEIGHT, `${titles[1]} against ${titles[0]}`);
  const ticks = ticksOf(y, 5);
  const left = 28 + 7 * (d3.max(ticks, (tick) => yFormat(tick).length) ?? 4);
  x.range([left, width - MARGIN.right]);
  y.range([HEIGHT - MARGIN.bottom, MARGIN.top]);
  timeAxis(svg, x, HEIGHT, titles[0]);
  const axis = d3.axisLeft(y).tickValues(ticks).tickFormat(yFormat).tickSize(left + MARGIN.right - width).tickPadding(6);
  svg.append("g").attr("class", "axis").attr("transform", `translate(${left},0)`).call(axis);
  svg.append("text").attr("transform", `translate(11,${d3.mean(y.range())}) rotate(-90)`).attr("text-anchor", "middle").text(titles[1]);
  return svg;
}

/** Lines of [seconds, value] that hold until the next change. Values far off early on leave the frame. */
function stepChart(lines, end, width, title) {
  const points = lines.flatMap((line) => line.points);
  const start = Math.min(Math.max(d3.min(points, ([seconds]) => seconds), 1e-5), end / 2);
  const x = d3.scaleLog([start, end], []).clamp(true);
  const settled = x.copy().range([0, 1]).invert(0.25);
  const shown = lines.flatMap(({ points }) => points.filter((_, at) => (points[at + 1]?.[0] ?? Infinity) > settled));
  const [low, high] = d3.extent(shown, ([, value]) => value);
  const room = high - low > 1e-6 ? (high - low) * 0.08 : Math.max(Math.abs(high) * 0.01, 0.1);
  const y = d3.scaleLinear([low - room, high + room], []);
  const svg = plot(width, x, y, ["time", title]);
  const frame = svg.append("svg").attr("y", MARGIN.top).attr("height", y.range()[0] - MARGIN.top);
  const place = (value) => Math.max(-10, Math.min(HEIGHT, y(value) - MARGIN.top));
  const path = d3.line(([seconds]) => x(seconds), ([, value]) => place(value)).curve(d3.curveStepAfter);
  for (const { points, stroke, dash } of lines) {
    const last = points.at(-1)[1];
    frame.append("path").attr("class", "series").attr("d", path([...points, [end, last]])).attr("fill", "none")
      .attr("stroke", colour(stroke)).attr("stroke-width", 2).attr("stroke-dasharray", dash);
    frame.append("circle").attr("cx", x(end)).attr("cy", place(last)).attr("r", 3).attr("fill", colour(stroke));
  }
  return svg.node();
}

function boundsChart({ history, progress }, isSum, width) {
  const series = (stroke, label, value, dash) => {
    const points = [...history, progress].map((it) => [it.seconds, value(it)]).filter(([, it]) => it != null);
    return { stroke, label, points, dash };
  };
  const { isCost } = boundsOf(progress);
  const lines = [
    series("orange", isCost ? "lower bound" : "upper bound", (it) => boundsOf(it).bound),
    series("blue", isSum ? "lower bound" : "best answer", (it) => boundsOf(it).best),
    series("green", "estimate", (it) => it.confidence?.estimate_log10, "5 3"),
  ].filter((line) => line.points.length);
  return [legend(lines.map((line) => [line.stroke, line.label])), stepChart(lines, progress.seconds, width, isCost ? "cost" : "log10")];
}

function raceChart({ charts: { race, contestants }, progress }, winner, width) {
  const lines = race.filter((it) => it.bounds.length).slice(0, KINDS.length).sort((a, b) => a.number - b.number).map((it, place) => ({
    stroke: KINDS[place][0],
    label: `${it.number}: ${it.algorithm}, width ${it.width}${it.number === winner ? " (won)" : ""}`,
    points: it.bounds,
  }));
  const note = lines.length < contestants ? `The best ${lines.length} of ${contestants} contestants` : "Each contestant";
  const title = boundsOf(progress).isCost ? "lower bound on the cost" : "upper bound, log10";
  return [hint(`${note}. The first to prove the optimum wins.`), legend(lines.map((it) => [it.stroke, it.label])), stepChart(lines, progress.seconds, width, title)];
}

function frontierChart(charts, width) {
  const states = [["finished", "green"], ["running", "blue"], ["waiting", "grey"]].map(([name, fill]) => ({ name, fill, children: charts[name] }));
  const total = (state, field) => d3.sum(state.children, (tile) => tile[field]);
  // One vast estimate must not hide the other states.
  const most = d3.max(states, (state) => total(state, "seconds"));
  const children = states.filter((state) => state.children.length).map((state) => {
    const zoom = Math.max(1, (0.06 * most) / (total(state, "seconds") || 1));
    return { ...state, zoom, children: state.children.map((tile) => ({ ...tile, area: zoom * tile.seconds })) };
  });
  const height = HEIGHT - 14;
  const tile = (node, ...box) => (node.depth ? d3.treemapSquarify : d3.treemapDice)(node, ...box);
  const root = d3.hierarchy({ children }).sum((node) => node.area ?? 0);
  d3.treemap().tile(tile).size([width, height]).paddingInner((node) => (node.depth ? 0 : 4))(root);
  const svg = canvas(width, height, "subproblems by size and state");
  const describe = ({ count, seconds }) => (count > 1 ? `${whole(count)} of about ${timeSpan(seconds / count, 1)}` : timeSpan(seconds, 2));
  const leaves = root.leaves().filter((it) => (it.x1 - it.x0) * (it.y1 - it.y0) > 0.2);
  svg.selectAll().data(leaves).join("rect").attr("x", (it) => it.x0).attr("y", (it) => it.y0)
    .attr("width", (it) => it.x1 - it.x0).attr("height", (it) => it.y1 - it.y0).attr("fill", (it) => colour(it.parent.data.fill))
    .attr("stroke", colour("card")).attr("stroke-width", (it) => Math.min(1, (it.x1 - it.x0) / 8))
    .append("title").text((it) => `${it.parent.data.name}: ${describe(it.data)}`);
  const roomy = leaves.filter((it) => it.x1 - it.x0 > 6.8 * describe(it.data).length + 8 && it.y1 - it.y0 > 20);
  svg.selectAll().data(roomy).join("text").attr("x", (it) => it.x0 + 5).attr("y", (it) => it.y0 + 15)
    .style("fill", (it) => colour(it.parent.data.fill === "grey" ? "ink" : "card")).text((it) => describe(it.data));
  const zoomed = children.filter((state) => state.zoom > 1).map((state) => state.name).join(" and ");
  return [
    hint(`Area is one core's time, estimated where unfinished${zoomed && `; ${zoomed} enlarged`}.`),
    legend(states.map((state) => [state.fill, `${whole(total(state, "count"))} ${state.name}`])),
    svg.node(),
  ];
}

function estimatesChart({ estimates }, width) {
  // The first few estimates can be wild, and stay at the edge.
  const [low, high] = [0.02, 0.98].map((share) => d3.quantile(estimates.flat(), share));
  const domain = [Math.max(low / 2, 1e-9), high * 2];
  const [x, y] = [0, 1].map(() => d3.scaleLog(domain, []).clamp(true));
  const svg = plot(width, x, y, ["estimated size", "actual size"], (it) => timeSpan(it, 2));
  svg.append("path").attr("d", d3.line(x, y)(domain)).attr("stroke", colour("faint")).attr("stroke-dasharray", "4 4");
  svg.selectAll().data(estimates).join("circle").attr("cx", ([it]) => x(it)).attr("cy", ([, it]) => y(it))
    .attr("r", 2.5).attr("fill", colour("blue")).attr("opacity", 0.45);
  return [hint("A sample of the finished subproblems. Those above the line took longer than expected."), svg.node()];
}

function timelineChart({ charts: { cores, bin_seconds }, progress }, width) {
  const lanes = d3.sort(cores, (a, b) => a.worker.localeCompare(b.worker, "en", { numeric: true }) || a.core - b.core);
  const step = Math.max(1, Math.min(22, 420 / lanes.length));
  const height = MARGIN.top + step * lanes.length + MARGIN.bottom;
  const letters = width < 500 ? 9 : 20;
  const label = ({ worker }) => (worker.length > letters ? `…${worker.slice(1 - letters)}` : worker);
  const x = d3.scaleLinear([0, progress.seconds], [14 + 7 * d3.max(lanes, (it) => label(it).length), width - MARGIN.right]).clamp(true);
  const svg = canvas(width, height, "each core's work against time");
  timeAxis(svg, x, height, "time");
  // One path for each letter keeps hundreds of cores quick to draw.
  const paths = new Map();
  let labelled = -Infinity;
  lanes.forEach((lane, place) => {
    const top = MARGIN.top + step * place;
    for (const { 0: run, index } of lane.letters.matchAll(/(\S)\1*/g)) {
      const [from, to] = [index, index + run.length].map((bin) => x(bin * bin_seconds).toFixed(1));
      paths.set(run[0], `${paths.get(run[0]) ?? ""}M${from},${top}H${to}v${step > 5 ? step - 2 : step}H${from}z`);
    }
    if (lane.worker !== lanes[place - 1]?.worker && top - labelled >= 15) {
      svg.append("text").attr("x", x(0) - 8).attr("y", top + Math.min(step, 20) / 2 + 4).attr("text-anchor", "end").text(label(lane));
      labelled = top;
    }
  });
  const kindOf = (letter) => KINDS[letter.toUpperCase().charCodeAt(0) - 65];
  svg.selectAll().data(paths).join("path").attr("class", "work").attr("d", ([, path]) => path).attr("shape-rendering", "crispEdges")
    .attr("fill", ([letter]) => colour(kindOf(letter)[0])).attr("opacity", ([letter]) => (letter < "a" ? 1 : 0.4));
  const used = KINDS.filter((kind) => [...paths.keys()].some((letter) => kindOf(letter) === kind));
  return [hint(`${counted(lanes.length, "core")}. Pale is partly idle, and blank is idle or on another job.`), legend(used), svg.node()];
}
