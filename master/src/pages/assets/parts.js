// Elements and figures that every page uses. Text only ever goes in as text, never as markup.
"use strict";

const main = document.querySelector("main");

/** An element such as `p.hint`. Children that are null or false are left out. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

function coloured(colour) {
  const swatch = make("i");
  swatch.style.background = `var(--${colour})`;
  return swatch;
}

/** Each item is a colour and its meaning. */
const legend = (items) => make("div.legend", items.map(([colour, text]) => make("span", coloured(colour), text)));
const badge = (status) => make(`span.status.${status}`, status);
const whole = d3.format(",d");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const abbreviated = (count) => (count < 1000 ? whole(count) : d3.format(".3~s")(count));
const probability = (share) => (share > 0 && share < 1e-4 ? share.toExponential(0) : share.toFixed(4));

function bar(share) {
  const filled = make("i");
  filled.style.width = `${100 * Math.min(share, 1)}%`;
  return make("span.bar", filled);
}

function timeSpan(seconds, digits = 3) {
  const units = [[63115200, "years", 2], [172800, "days", 2], [7200, "h", 2], [120, "min", 2], [1, "s", 1], [1e-3, "ms", 1], [1e-6, "µs", 1]];
  const [from, unit, count] = units.find(([from]) => seconds >= from * 0.9999) ?? [1e-9, "ns", 1];
  return seconds === 0 ? "0" : `${Number(((seconds / from) * count).toPrecision(digits))} ${unit}`;
}

/** The value in hand and the bound on the other side, in the model's own units. */
function boundsOf(progress) {
  const isCost = (progress.cost ?? progress.lower_cost) != null;
  const [best, bound] = isCost ? [progress.cost, progress.lower_cost] : [progress.lower_log10, progress.upper_log10];
  const show = (value) => (value == null ? "–" : isCost ? whole(value) : value.toFixed(4));
  const gap = best == null || bound == null ? null : Math.abs(bound - best);
  return { isCost, best, bound, gap, show };
}

function timeLeft({ status, progress: { seconds, done } }) {
  if (status !== "running" || done == null) return null;
  const left = (seconds * (1 - done)) / done;
  return left < 3e7 ? `about ${timeSpan(Math.max(left, 1), 1)}` : "no end in sight";
}

function save(text, name) {
  const link = make("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
