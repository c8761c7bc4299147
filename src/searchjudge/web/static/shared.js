// Building the page and talking to the server. Users' text only ever becomes text nodes.

export const secret = location.hash.slice(1);
export const $ = (selector) => document.querySelector(selector);
addEventListener("hashchange", () => location.reload());

export function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function table(headers, rows) {
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  return make("table", {}, make("thead", {}, row("th", headers)), make("tbody", {}, ...rows.map((cells) => row("td", cells))));
}

export async function ask(what, body = {}) {
  const response = await fetch(`api/${what}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${secret}` },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(what === "settled" ? 600000 : 15000),
  }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const reply = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (!response.ok || reply.error) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}

export const requestId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function trouble(message) {
  $("#trouble").hidden = !message;
  if (message !== $("#trouble-text").textContent) $("#trouble-text").textContent = message ?? "";
}

const WORD = /[\p{L}\p{M}\p{N}]+/gu;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const COMMON = new Set("a an and are as at by for from how in is it of on or the to was what with".split(" "));

function highlighted(text, query) {
  const all = query.toLowerCase().match(WORD) ?? [];
  const words = all.some((word) => !COMMON.has(word)) ? all.filter((word) => !COMMON.has(word)) : all;
  const node = document.createDocumentFragment();
  const whole = (word) => (UNSPACED.test(word) ? word : `(?<![\\p{L}\\p{N}])${word.replace(/(...)s$/, "$1")}(?:e?s)?(?![\\p{L}\\p{N}])`);
  const parts = words.length ? text.split(new RegExp(`(${words.map(whole).join("|")})`, "iu")) : [text];
  parts.forEach((part, at) => node.append(at % 2 ? make("mark", {}, part) : part));
  return node;
}

export function pairView(item, level = 1) {
  const address = item.url ?? item.doc;
  const link = /^https?:\/\//i.test(address) && make("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, address);
  return [
    make(`h${level}`, { dir: "auto" }, item.query),
    item.need && make("p", { className: "quiet text", dir: "auto" }, item.need),
    make(
      "article",
      {},
      item.title && make(`h${level + 1}`, { dir: "auto" }, highlighted(item.title, item.query)),
      item.text && make("p", { className: "text", dir: "auto" }, highlighted(item.text, item.query)),
      !item.title && !item.text && !link && make("p", {}, "This study has no text for the document."),
      make("p", { className: "quiet" }, link || `Document ${item.doc}`),
    ),
  ].filter(Boolean);
}

export function answerName(study, { kind, grade }) {
  return { cant_tell: "Can't tell", later: "Later" }[kind] ?? study.scale.find(([value]) => value === grade)?.[1] ?? String(grade);
}
