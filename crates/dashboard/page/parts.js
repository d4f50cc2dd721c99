// Small parts of the views. Text only ever enters the page as text nodes.

const find = (selector) => document.querySelector(selector);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const count = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const clock = (seconds) => new Date(1000 * seconds).toLocaleTimeString();
const workerName = (worker) => (worker ? `worker ${worker - 1}` : "main");

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const faint = (text) => make("span", { className: "faint" }, text);

function duration(seconds) {
  if (seconds >= 120) return `${(seconds / 60).toFixed(1)} min`;
  if (seconds >= 1) return `${seconds.toPrecision(3)} s`;
  return seconds >= 1e-3 ? `${+(1e3 * seconds).toPrecision(3)} ms` : `${Math.round(1e6 * seconds)} µs`;
}

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${" KMGT"[power]}iB` : `${bytes} B`;
}

const colours = new Map();

// Red is kept for failures. Each new name takes a hue far from the last few, and one of three shades.
function colour(name) {
  const [hue, lightness] = [60 + ((160 + 173 * colours.size) % 280), [0.62, 0.8, 0.71][colours.size % 3]];
  if (!colours.has(name)) colours.set(name, `oklch(${lightness} 0.14 ${hue})`);
  return colours.get(name);
}

const swatch = (name) => make("span", { className: "swatch", style: `background: ${colour(name)}` });

function meter(share, background) {
  const filled = make("div", { style: `width: ${100 * share || 0}%; background: ${background}` });
  return make("td", { className: "fill" }, make("div", { className: "meter" }, filled));
}

function sparkline(values, top) {
  const [svg, line] = ["svg", "polyline"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const highest = Math.max(top, ...values);
  svg.setAttribute("viewBox", `0 -0.1 ${Math.max(1, values.length - 1)} 1.2`);
  svg.setAttribute("preserveAspectRatio", "none");
  line.setAttribute("points", values.map((value, at) => `${at},${1 - value / highest}`).join(" "));
  svg.append(line);
  return svg;
}

// A cell is a `td`, or what goes inside one.
function table(headings, rows) {
  const cell = (content) => (content.tagName === "TD" ? content : make("td", {}, ...[content].flat()));
  const head = make("tr", {}, ...headings.map((heading) => make("th", {}, heading)));
  const body = rows.map((row) => make("tr", {}, ...row.map(cell)));
  return make("table", {}, make("thead", {}, head), make("tbody", {}, ...body));
}

const shown = new Map();

// Leaves a view alone while its data stays the same, so that a selection in it survives.
function show(view, data, build, otherwise) {
  const text = JSON.stringify(data);
  if (shown.get(view) === text) return;
  shown.set(view, text);
  find(`#${view} .body`).replaceChildren(...(data.length ? [build(data)].flat() : [faint(otherwise)]));
}
