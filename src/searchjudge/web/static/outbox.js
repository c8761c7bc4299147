// Answers on their way to the server, in order. Each stays in the browser's storage until the server has it.

import { ask, requestId, secret, trouble } from "./shared.js";

// One entry for each answer, so that two tabs never overwrite each other's. The key holds too little to be the secret.
const prefix = `searchjudge ${secret.slice(0, 6)} `;

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined; // storage is switched off or full; the answers still wait in memory
  }
}

export const waiting =
  withStorage((storage) =>
    Object.keys(storage)
      .filter((key) => key.startsWith(prefix))
      .map((key) => JSON.parse(storage.getItem(key)))
      .sort((a, b) => a.order - b.order),
  ) ?? [];

let sending = null;
let timer = null;
let listener = () => {};

export function onSaved(callback) {
  listener = callback;
}

export function send(answer) {
  const entry = { ...answer, request: requestId(), order: Math.max(Date.now(), (waiting.at(-1)?.order ?? 0) + 1) };
  waiting.push(entry);
  withStorage((storage) => storage.setItem(prefix + entry.request, JSON.stringify(entry)));
  return flush();
}

export function flush() {
  clearTimeout(timer);
  sending ??= drain().finally(() => (sending = null));
  return sending;
}

async function drain() {
  let refusal = null;
  while (waiting.length) {
    let reply = null;
    try {
      reply = await ask("judge", waiting[0]);
    } catch (error) {
      if (error.status !== 400) {
        const count = waiting.length === 1 ? "1 answer is" : `${waiting.length} answers are`;
        trouble(`Not saved. ${error.message} ${count} kept in this browser, to be sent again.`);
        timer = setTimeout(flush, 3000);
        return;
      }
      refusal = `An answer was refused. ${error.message}`; // sending it again could not help
    }
    const { request } = waiting.shift();
    withStorage((storage) => storage.removeItem(prefix + request));
    trouble(refusal);
    if (reply?.items) listener(reply);
  }
}

addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());
