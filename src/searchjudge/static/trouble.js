// The red banner, for what is wrong now, and notices, which stay until they are dismissed.

import { $, make, show } from "./dom.js";

const troubles = { saving: null, server: null }; // the first that has a message is shown

export function trouble(kind, message) {
  troubles[kind] = message;
  const shown = Object.values(troubles).find(Boolean) ?? "";
  $("#trouble").hidden = !shown;
  show($("#trouble-text"), shown, () => [shown]);
}

export function notice(message, { lasting = false } = {}) {
  const node = make("p", { className: lasting ? "notice lasting" : "notice" }, make("span", {}, message), make("button", { onclick: () => node.remove() }, "OK"));
  $("#notices").append(node);
  const older = [...$("#notices").querySelectorAll(".notice:not(.lasting)")].slice(0, -2);
  older.forEach((each) => each.remove()); // so that many do not hide the pair
}

// The query stays in sight below the banners, however tall they are.
new ResizeObserver(() => document.body.style.setProperty("--banners", `${$("#banners").offsetHeight}px`)).observe($("#banners"));
