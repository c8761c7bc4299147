// Building the page. Users' text only ever becomes text nodes.

export const $ = (selector) => document.querySelector(selector);
export const all = (selector) => [...document.querySelectorAll(selector)];

export function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function table(headers, rows) {
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  return make("table", {}, make("thead", {}, row("th", headers)), make("tbody", {}, ...rows.map((cells) => row("td", cells))));
}

export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

const drawnFrom = new WeakMap();

// Fills a node anew only if its data has changed, so that a page which keeps itself current loses no focus or selection.
export function show(node, data, build) {
  const signature = JSON.stringify(data);
  if (drawnFrom.get(node) === signature) return;
  drawnFrom.set(node, signature);
  node.replaceChildren(...build(data).filter(Boolean));
}
