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

export const counted = (number, noun) => `${number.toLocaleString()} ${number === 1 ? noun : `${noun.replace(/y$/, "ie")}s`}`;

export const button = (text, onclick, properties = {}) => make("button", { type: "button", onclick, ...properties }, text);

// `choices` are pairs of a value and its name.
export function select(label, choices, value, changed) {
  const options = choices.map(([own, name]) => make("option", { value: own, selected: own === value }, name));
  return make("select", { ariaLabel: label, onchange: ({ target }) => changed(choices[target.selectedIndex][0]) }, ...options);
}

// It is removed when it closes, and the browser then gives the focus back.
export function dialog(heading, children, className = "") {
  const close = button("Close", () => node.close(), { className: "close" });
  const node = make("dialog", { className, ariaLabel: heading, onclose: () => node.remove() }, close, make("h2", { dir: "auto" }, heading), ...children);
  node.onclick = ({ target, clientX: x, clientY: y }) => {
    const box = node.getBoundingClientRect();
    if (target === node && (x < box.left || x > box.right || y < box.top || y > box.bottom)) node.close();
  };
  document.body.append(node);
  node.showModal();
  return node;
}

const drawnFrom = new WeakMap();

// Fills a node anew only if its data has changed, so that a page which keeps itself current loses no focus or selection.
export function show(node, data, build) {
  const signature = JSON.stringify(data);
  if (drawnFrom.get(node) === signature) return;
  drawnFrom.set(node, signature);
  node.replaceChildren(...build(data).filter(Boolean));
}
