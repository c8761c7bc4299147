// The workbench's requests, and the banner that shows long work and lets it be cancelled.

import { $, make } from "../dom.js";
import { ask } from "../server.js";
import { notice, trouble } from "../trouble.js";

const PATIENCE = 30 * 60 * 1000;
const WORTH_SHOWING = 300;

// A refusal is for the caller to show where it belongs. Any other failure also goes into the red banner.
export async function call(what, body) {
  try {
    return await ask(`bench/${what}`, body, { whenSlow() {}, patience: PATIENCE });
  } catch (error) {
    if (error.status === 413) error.message = "That is more than the limit of 1 MiB. Drop it as a file.";
    else if (error.status !== 400) trouble("server", error.message);
    throw error;
  }
}

// `work` gets a function to tell its progress to, and one that says whether the user has cancelled.
export async function withProgress(title, work) {
  const [banner, bar] = [$("#job"), $("#job progress")];
  let isCancelled = false;
  const timer = setTimeout(() => (banner.hidden = false), WORTH_SHOWING);
  $("#job span").textContent = `${title}…`;
  bar.removeAttribute("value");
  $("#job button").onclick = () => {
    isCancelled = true;
    call("cancel").catch(() => {});
  };
  try {
    return await work((value, max) => Object.assign(bar, { max: max || 1, value }), () => isCancelled);
  } finally {
    clearTimeout(timer);
    banner.hidden = true;
  }
}

export function follow(state) {
  return withProgress(state.title, async (progress) => {
    while (!state.reply) {
      state = await call("job", { job: state.job });
      if (state.progress) progress(...state.progress);
    }
    const { error, cancelled, doubt } = state.reply;
    if (error) throw Object.assign(new Error(error), { cancelled, doubt });
    for (const text of state.reply.notes ?? []) notice(text);
    return state.reply;
  });
}

export const job = async (what, body) => follow(await call(what, body));

// An action whose failure is said in `place`, or else in a notice.
export function guarded(action, place) {
  return async (event, ...rest) => {
    event?.preventDefault?.();
    place?.replaceChildren();
    try {
      return await action(event, ...rest);
    } catch (error) {
      place ? place.replaceChildren(make("span", { className: "problem" }, error.message)) : notice(error.message);
    }
  };
}

// Runs one at a time. Calls that come meanwhile become one more, so the last is never lost.
export function oneAtATime(action) {
  let running = null;
  let isWanted = false;
  const drain = async () => {
    while (isWanted) {
      isWanted = false;
      await action().catch((error) => error instanceof TypeError && reportError(error)); // `call` has reported the rest
    }
    running = null;
  };
  return () => {
    isWanted = true;
    return (running ??= drain());
  };
}

// HTML that the server made from its templates, in which users' text is escaped.
export const fromServer = (html) => make("div", { innerHTML: html });
