// What several screens offer: going to another, and judging what a verdict waits for.

import { button, make } from "../dom.js";
import { startRound } from "../judge.js";
import { guarded, job } from "./calls.js";

let navigate;

export const setNavigation = (given) => (navigate = given);
export const go = (view, details) => navigate(view, details);

export const queueUnjudged = guarded(() => job("queue"));

export async function judgeBlind() {
  if (await queueUnjudged()) go("judge");
}

function settle(from) {
  return guarded(async () => {
    const { pairs } = await job("round");
    if (!pairs.length) return;
    startRound(pairs, () => go(from));
    go("judge");
  });
}

// Fills a verdict's box from a `brief`. While a sample is being weighed, the verdict without it would only mislead.
export function drawVerdict(box, { brief, isPending }, view) {
  const [headline, ...rest] = isPending ? ["Working out what the new grades say…"] : brief.sentences;
  const buttons = [
    brief.needsJudging && button("Judge what would settle it", settle(view), { className: "main", id: `settle-${view}` }),
    !brief.needsJudging && brief.hasUnjudged && button(brief.isJudged ? "Judge the rest" : "Judge blind", judgeBlind),
    brief.needsJudging && make("span", { className: "quiet" }, "in short rounds of about 20 results, or"),
    brief.hasUnjudged && button("Mark side by side", () => go("mark", { unjudged: true })),
  ];
  box.classList.toggle("open", brief.needsJudging);
  box.replaceChildren(
    make("p", { className: "headline", role: "status" }, headline),
    ...rest.map((line) => make("p", {}, line)),
    make("div", { className: "actions row" }, ...(isPending ? [make("progress", { ariaLabel: "Working" })] : buttons)),
  );
}

export const nothingYet = (text) => [make("p", {}, text), make("p", {}, button("Go to Start", () => go("start"), { className: "main" }))];
