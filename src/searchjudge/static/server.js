// Talking to the server, and what it last said about the study.

import { trouble } from "./trouble.js";

export const secret = location.hash.slice(1);
export const study = {}; // id, name, lead, opensWorkbench, scale, guidelines and progress

const SLOW = 1500;
const TOO_SLOW = 15000;
let clockOffset;

// Seconds on the server's clock, by which answers from different devices are put in order.
export const serverTime = (local = Date.now()) => local / 1000 + (clockOffset ?? 0);

const sayItIsSlow = () => trouble("server", "The server is slow to answer. Still waiting.");

export async function ask(what, body = {}, { whenSlow = sayItIsSlow, keepalive = false, patience = TOO_SLOW } = {}) {
  const timer = setTimeout(whenSlow, SLOW);
  const started = Date.now();
  try {
    const response = await fetch(`api/${what}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", Authorization: `Bearer ${secret}` },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(patience),
      keepalive,
    }).catch(() => {
      throw new Error("The server cannot be reached.");
    });
    const time = Number(response.headers.get("Server-Time"));
    if (time && (clockOffset === undefined || Date.now() - started < SLOW)) clockOffset = time - Date.now() / 1000;
    const reply = await response.json().catch(() => {
      throw new Error(`The server cannot be reached (${response.status}).`); // as when a proxy answers in its place
    });
    if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
    trouble("server", null);
    return reply;
  } finally {
    clearTimeout(timer);
  }
}

// The reply, or nothing if the request failed, which the banner then says.
export const tryAsking = (what, body) => ask(what, body).catch((error) => trouble("server", error.message));

export function answerName({ kind, grade }) {
  return { cant_tell: "Can't tell", later: "Later" }[kind] ?? study.scale.find(([value]) => value === grade)?.[1] ?? String(grade);
}
