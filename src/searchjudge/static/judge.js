// Judging: the pair on the screen, the ones behind it, and revising a past answer.

import { $, all, make, show } from "./dom.js";
import { forget, remember } from "./history.js";
import { Kept } from "./kept.js";
import { flush, send, unchangedFromNow, waiting } from "./outbox.js";
import { brief, direction, pairView, paragraph } from "./pair.js";
import { answerName, ask, study, tryAsking } from "./server.js";
import { notice } from "./trouble.js";

const DOUBLE_CLICK = 350; // for so many milliseconds after a click, another is taken as part of it

const drafts = new Kept("draft");
const given = []; // this visit's answers, to undo
let queue = [];
let undone = null; // a pair whose undo the server may not have yet
let revision = null; // { item, before }
let latest = null; // the server's last word on what is next
let isOpen = false;
let hasAnswered = false;
let onScreen;
let poll;
let round = null; // { pairs, ended, after }: those that may settle a verdict
let whenEmpty = () => [];

const current = () => revision?.item ?? queue[0];

// Only someone who is judging reserves pairs. A lead may just be looking, until they answer one.
export const isJudging = () => isOpen && (!study.lead || hasAnswered || round !== null);

const leftInRound = () => round.pairs.filter((pair) => !given.slice(round.after).some(({ item }) => item.pair === pair));

// The server has put these pairs on this person's desk.
export function startRound(pairs, ended) {
  round = { pairs, ended, after: given.length };
  queue = [];
  latest = null;
}

// What a lead can do about an empty queue.
export function offerWhenEmpty(build) {
  whenEmpty = build;
}

function receive(reply) {
  latest = reply;
  study.progress = reply.progress;
  const lastAnswers = new Map(waiting().filter(({ ruling }) => !ruling).map(({ pair, kind }) => [pair, kind]));
  const stay = queue.filter((item, at) => at === 0 || lastAnswers.get(item.pair) === "undo" || item === undone);
  const isNew = ({ pair }) => (lastAnswers.get(pair) ?? "undo") === "undo" && !stay.some((item) => item.pair === pair);
  queue = [...stay, ...reply.items.filter(isNew)].filter(({ pair }) => !round || leftInRound().includes(pair));
  if (round && !queue.length && !revision && !waiting().length) return round.ended();
  draw();
}

export function saved(answer, reply) {
  if (answer.ruling) return;
  if (!reply?.counts) forget(answer.pair);
  if (reply && !reply.counts) {
    const pair = `${reply.item.query}: ${brief(reply.item)}`;
    notice(answer.kind === "later" ? `Later changed nothing, as you have already answered ${pair}` : `An answer changed nothing, because you have given a newer one for ${pair}`);
  }
  if (!reply && given.at(-1)?.request === answer.request) given.pop();
  return reply ? receive(reply) : fetchNext();
}

async function fetchNext() {
  if (waiting().length) return draw();
  const unchanged = unchangedFromNow();
  const reply = await tryAsking("next", { judging: isJudging() });
  if (reply && unchanged()) receive(reply);
}

// The pair on the screen may have been answered in another tab, or on another device. It then becomes a revision.
async function lookForOwnAnswer() {
  const item = queue[0];
  const unchanged = unchangedFromNow();
  if (revision || waiting().length) return;
  const own = (await tryAsking("own", { pair: item.pair }))?.item;
  if (!["grade", "cant_tell"].includes(own?.kind) || !unchanged() || current() !== item) return;
  revise(queue.shift(), { kind: own.kind, grade: own.grade, note: own.note });
  draw();
  await fetchNext();
}

function nothingLeft() {
  const { done, required } = study.progress;
  if (waiting().length) return ["Saving", "The next pair comes once your answers are saved."];
  if (!latest || latest.items.length) return ["Fetching your pairs", "They will be here as soon as the server replies."];
  if (latest.choosing && latest.stalled) return ["The next pairs are held up", "They could not be chosen. The lead's page says why, and they will appear here once that is mended."];
  if (latest.choosing) return ["Choosing the next pairs", "They depend on the grades so far, and will be here in a moment."];
  if (done < required) return ["Nothing is left for you now", "The remaining pairs need another assessor, or are reserved by one. Any that come free will appear here."];
  if (!required) return ["Nothing is in the queue yet", "Pairs will appear here once a lead has added some."];
  return ["All done", "Every pair has its judgments. You can close this page."];
}

export function drawStudy() {
  const { done, required, mine } = study.progress;
  $("#tally").textContent = `${study.name}: ${mine.toLocaleString()} graded. Study: ${done.toLocaleString()} of ${required.toLocaleString()}`;
  Object.assign($("#progress"), { max: required || 1, value: done });
  $("#guidelines").hidden = !study.guidelines;
  show($("#guidelines div"), study.guidelines, (text) => [text && paragraph(text, "text")]);
  const digits = study.scale.every(([grade]) => /^\d$/.test(grade));
  show($("#grades"), study.scale, (scale) =>
    scale.map(([grade, name], at) => {
      const key = digits ? String(grade) : "0123456789x"[at];
      return make("button", { className: "answer", ariaKeyShortcuts: key, onclick: () => answer("grade", grade) }, make("kbd", {}, key), ` ${name}`);
    }),
  );
  for (const button of all("#answers .answer")) button.disabled = !current();
}

function draw() {
  const item = current();
  const last = given.at(-1);
  clearTimeout(poll);
  if (!item && isOpen && latest?.choosing) poll = setTimeout(fetchNext, 400);
  drawStudy();
  $("#undo").disabled = !last;
  $("#last").textContent = last ? `Last answer: ${answerName(last.answer)}, for ${brief(last.item)}` : "";
  $("#round").hidden = !round;
  if (round) $("#round").textContent = `This round: ${leftInRound().length} of ${round.pairs.length} left. You cannot see which run found each result, so that it cannot sway you.`;
  $("#revising").hidden = !revision;
  if (revision) $("#revising span").textContent = `You answered: ${answerName(revision.before)}.`;

  const [heading, detail] = nothingLeft();
  const next = revision ?? item ?? heading;
  if (next === onScreen) return;
  onScreen = next;
  $("#pair").replaceChildren(...(item ? pairView(item) : [make("h1", {}, heading), make("p", {}, detail), ...(latest && !round ? whenEmpty(fetchNext) : [])]));
  const note = item ? (drafts.get(item.pair) ?? (revision?.before ?? item).note ?? "") : "";
  Object.assign($("#note"), { value: note, dir: direction(note), disabled: !item });
  if (!isOpen) return;
  scrollTo(0, 0);
  $("#item").focus({ preventScroll: true });
  $("#spoken").textContent += item ? ` Next, for ${item.query}: ${item.title ?? ""} ${(item.text ?? item.doc).slice(0, 600)}` : ` ${heading}.`;
}

function give(kind, grade) {
  const item = current();
  const answer = { kind, grade, note: $("#note").value };
  hasAnswered = true;
  given.push({ item, answer, before: revision?.before, request: send({ pair: item.pair, ...answer }) });
  remember(item, answer);
  drafts.delete(item.pair);
  queue = queue.filter(({ pair }) => pair !== item.pair);
  $("#spoken").textContent = `${answerName(answer)}.`;
}

function answer(kind, grade) {
  if (!current()) return;
  if (revision && kind === "later") return keep();
  give(kind, grade);
  revision = null;
  draw();
}

// Ends a revision with the answer as it was. A changed note is saved with it.
function keep() {
  if (!revision) return;
  if ($("#note").value !== (revision.before.note ?? "")) give(revision.before.kind, revision.before.grade);
  drafts.delete(revision.item.pair);
  revision = null;
  draw();
}

function undo() {
  const last = given.pop();
  if (!last) return;
  const { item, answer, before, request } = last;
  keep();
  send({ pair: item.pair, kind: "undo", undoes: request });
  remember(item, before);
  if (answer.note && !(before?.kind === answer.kind && before.grade === answer.grade)) drafts.set(item.pair, answer.note);
  if (before) revision = { item, before };
  else queue = [(undone = { ...item }), ...queue.filter(({ pair }) => pair !== item.pair)];
  $("#spoken").textContent = "Undone.";
  draw();
}

export function revise(item, before) {
  revision = { item, before };
}

// The second click of a double click would land on a pair that nobody has read.
function ignoreDoubleClicks() {
  let timer;
  const pause = (paused) => all("#answers button").forEach((button) => (button.ariaDisabled = paused ? "true" : null));
  addEventListener(
    "click",
    (event) => {
      const button = event.target.closest("#answers button, #past button, #keep");
      if (!button || !event.detail) return; // a key gives a click with no count
      if (event.detail > 1 || button.ariaDisabled) return event.stopPropagation();
      pause(true);
      clearTimeout(timer);
      timer = setTimeout(pause, DOUBLE_CLICK, false);
    },
    { capture: true },
  );
}

function release() {
  if (isJudging()) ask("leave", {}, { keepalive: true, whenSlow() {} }).catch(() => {}); // failing that, they run out
}

export function judgeView() {
  for (const button of all("#others [data-kind]")) button.onclick = () => answer(button.dataset.kind);
  $("#undo").onclick = undo;
  $("#keep").onclick = keep;
  $("#note").oninput = ({ target }) => {
    drafts.set(current().pair, target.value);
    target.dir = direction(target.value);
  };
  $("#guidelines").open = !study.progress.mine;
  ignoreDoubleClicks();
  addEventListener("pagehide", release);
  return {
    async enter() {
      isOpen = true;
      draw();
      await flush();
      await fetchNext();
    },
    leave() {
      release();
      isOpen = false;
      if (round) [round, queue, latest] = [null, [], null];
      keep();
    },
    refresh: () => (current() ? lookForOwnAnswer() : fetchNext()),
  };
}
