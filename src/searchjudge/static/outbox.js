// Answers on their way to the server, in order. Each stays in the browser's storage until the server has it.
// One from the judging page names its pair by number, and one from the workbench by query and doc.

import { Kept, takeAll } from "./kept.js";
import { ask, secret, serverTime } from "./server.js";
import { notice, trouble } from "./trouble.js";

const answers = new Kept("answer");
let sending = null;
let cause = null; // why answers wait
let lastMade = 0;
let sent = 0;
let hooks = { judging: () => false, saved() {} };

export const waiting = () => [...answers.all().values()].sort((a, b) => a.made - b.made);

// A test of whether nothing has been sent or saved since, so that a reply to an earlier question is still current.
export function unchangedFromNow() {
  const then = sent;
  return () => sent === then;
}

export function openOutbox(given) {
  hooks = given;
  // Pages of study format 1 kept answers by link, and dated them by the browser's clock.
  for (const { order, ...answer } of takeAll(`searchjudge ${secret.slice(0, 6)} `)) answers.set(answer.request, { ...answer, made: serverTime(order) });
}

// Returns the answer's name, by which it can be undone.
export function send(answer) {
  const request = crypto.getRandomValues(new Uint32Array(4)).join("-");
  lastMade = Math.max(serverTime(), lastMade + 0.001, (waiting().at(-1)?.made ?? 0) + 0.001);
  answers.set(request, { ...answer, request, made: lastMade });
  sent++;
  sayNotSaved(cause);
  flush();
  return request;
}

export function flush() {
  sending ??= drain().finally(() => (sending = null));
  return sending;
}

function sayNotSaved(reason) {
  cause = reason;
  const count = waiting().length;
  trouble("saving", cause && `Not saved yet. ${cause} ${count === 1 ? "1 answer is" : `${count} answers are`} kept in this browser, to be sent again.`);
}

async function drain() {
  let answer;
  while ((answer = waiting()[0])) {
    let reply = null;
    try {
      reply = await ask("doc" in answer ? "bench/mark" : "judge", { ...answer, judging: hooks.judging() }, { whenSlow: () => sayNotSaved("The server is slow to answer.") });
    } catch (error) {
      if (error.status !== 400) return sayNotSaved(error.message);
      notice(`An answer was refused, and is not saved. ${error.message}${answer.note ? ` Its note was: ${answer.note}` : ""}`, { lasting: true });
    }
    answers.delete(answer.request);
    sent++;
    sayNotSaved(null);
    hooks.saved(answer, reply);
  }
  sayNotSaved(null); // another tab may have sent them
}

let changingLink = false;
addEventListener("beforeunload", (event) => !changingLink && waiting().length && event.preventDefault());
addEventListener("hashchange", () => {
  changingLink = true;
  location.reload();
});
