// A query and a document, as assessors and leads see them.

import { make } from "./dom.js";

const WORD = /[\p{L}\p{M}\p{N}]+/gu;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const RIGHT_TO_LEFT = /[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;
const COMMON = new Set("a an and are as at by for from how in is it of on or the to was what with".split(" "));

function isMostlyRightToLeft(text) {
  const words = text.slice(0, 5000).match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return words.filter((word) => RIGHT_TO_LEFT.test(word)).length > 0.3 * words.length;
}

// The browser's own rule goes by the first letter, which is often that of a Latin brand name.
export function direction(text, around = "") {
  return RIGHT_TO_LEFT.test(text) && (isMostlyRightToLeft(text) || isMostlyRightToLeft(around)) ? "rtl" : "ltr";
}

export const paragraph = (text, className) => make("p", { className, dir: direction(text) }, text);

export function highlighted(text, query) {
  const every = query.toLowerCase().match(WORD) ?? [];
  const words = every.some((word) => !COMMON.has(word)) ? every.filter((word) => !COMMON.has(word)) : every;
  const node = document.createDocumentFragment();
  const whole = (word) => (UNSPACED.test(word) ? word : `(?<![\\p{L}\\p{N}])${word.replace(/(...)s$/, "$1")}(?:e?s)?(?![\\p{L}\\p{N}])`);
  const parts = words.length ? text.split(new RegExp(`(${words.map(whole).join("|")})`, "iu")) : [text];
  parts.forEach((part, at) => node.append(at % 2 ? make("mark", {}, part) : part));
  return node;
}

// Where the document can be opened. An id counts as an address only if it could hardly be anything else.
export function webAddress({ url, doc, title, text }) {
  const given = url ?? doc;
  if (/^https?:\/\//i.test(given)) return given;
  const [, path] = given.match(/^(?:\/\/)?(?:[\p{L}\p{N}-]+\.)+\p{L}{2,}(?::\d+)?([/?#]\S*)?$/u) ?? [null, null];
  const plausible = url || /^www\./i.test(given) || (path && !title && !text);
  return path !== null && plausible ? `https://${given.replace(/^\/\//, "")}` : null;
}

// The server names a picture only if its host is allowed.
export function picture({ image }) {
  const node = image && make("img", { src: image, alt: "Picture of the result", loading: "lazy", onerror: () => node.remove() });
  return node;
}

export function pairView(item, level = 1) {
  const href = webAddress(item);
  const address = href ? make("a", { href, target: "_blank", rel: "noopener noreferrer" }, item.url ?? item.doc) : item.url;
  const whole = [item.query, item.title, item.text].filter(Boolean).join(" ");
  const marked = (tag, text, className = "") => make(tag, { className, dir: direction(text, whole) }, highlighted(text, item.query));
  return [
    make(`h${level}`, { className: "query", dir: direction(item.query, whole) }, item.query),
    item.need && paragraph(item.need, "quiet text"),
    make(
      "article",
      {},
      item.title && marked(`h${level + 1}`, item.title),
      picture(item),
      item.text && marked("p", item.text, "text"),
      !item.title && !item.text && !item.image && !address && make("p", {}, "This study has no text for the document."),
      address && make("p", { className: "quiet" }, address),
      !href && make("p", { className: "quiet" }, `Document ${item.doc}`),
    ),
  ].filter(Boolean);
}

export const brief = (item) => (item.title ?? item.text ?? item.doc).slice(0, 110);
