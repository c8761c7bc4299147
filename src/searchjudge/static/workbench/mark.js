// The Mark screen: one query at a time, with the verdict above it.

import { $, button, make, show } from "../dom.js";
import { Kept } from "../kept.js";
import { unchangedFromNow, waiting } from "../outbox.js";
import { notice } from "../trouble.js";
import { go, judgeBlind, nothingYet } from "./actions.js";
import { call, guarded, oneAtATime } from "./calls.js";
import { Grading } from "./grading.js";
import { trialSaved } from "./improve.js";

const place = new Kept("place");
let order = [];
let current;
let depth;
let edition;
let grading;
let wantsFocus = false;

function drawBrief({ brief, isPending }) {
  const score = ([name, mean]) => make("span", {}, make("b", {}, mean), ` ${name.length > 30 ? `${name.slice(0, 14)}…${name.slice(-14)}` : name}`);
  show($("#mark-brief"), [brief, isPending], () => [
    button(isPending ? "Working out what the new grades say…" : brief.sentences[0], () => go("results"), { className: "link" }),
    brief.isJudged && make("div", {}, make("span", { className: "quiet" }, `Mean ${brief.measure}`), ...brief.means.slice(0, 8).map(score)),
  ]);
}

const loadQuery = oneAtATime(async () => {
  const [asked, unchanged] = [current, unchangedFromNow()];
  const data = await call("query", { query: asked, depth });
  if (asked !== current || $("#mark").hidden || !(unchanged() || wantsFocus)) return;
  $("#mark h1").textContent = data.text ?? data.id;
  $("#marking").classList.remove("stale");
  $("#marking").inert = false;
  grading.show(data);
  $("#next-open").hidden = $("#judge-blind").hidden = data.isEvidence;
  if (wantsFocus && document.activeElement !== $("#which")) grading.focusFirst();
  wantsFocus = false;
});

const refresh = oneAtATime(async () => {
  if (current === undefined || waiting().length || $("#mark").hidden) return;
  const reply = await call("results", { brief: true, known: edition });
  if (reply.brief) drawBrief(reply);
  if (reply.isPending) setTimeout(refresh, 400);
  if (reply.edition !== edition) await loadQuery();
  edition = reply.edition;
});

function open(query) {
  if (query === undefined) return;
  [current, depth, wantsFocus] = [query, undefined, true];
  place.set("query", query);
  const at = order.indexOf(query);
  $("#which").selectedIndex = at;
  $("#earlier").disabled = at <= 0;
  $("#later").disabled = at >= order.length - 1;
  $("#marking").classList.add("stale");
  $("#marking").inert = true; // a key must not grade the query that is being left
  return loadQuery();
}

async function nextOpen(after) {
  const { query } = await call("next_query", { after });
  return query === null ? undefined : query;
}

async function enter({ query, listed, unjudged } = {}) {
  [current, edition] = [undefined, undefined];
  $("#marking").inert = true;
  $("#mark-problem").replaceChildren();
  try {
    const { ids, texts } = await call("queries");
    const names = new Map(ids.map((id, at) => [id, texts[at] ?? id]));
    const first = new Set((listed ?? []).filter((id) => names.has(id)));
    order = [...first, ...ids.filter((id) => !first.has(id))];
    const options = document.createDocumentFragment();
    order.forEach((id, at) => options.append(new Option(`${at + 1}. ${names.get(id)}`)));
    $("#which").replaceChildren(options);
    $("#mark-brief").hidden = $("#mark-tools").hidden = $("#marking").hidden = false;
    const wanted = unjudged ? await nextOpen("") : (query ?? place.get("query"));
    await open(names.has(wanted) ? wanted : order[0]);
    await refresh();
  } catch (error) {
    $("#mark-brief").hidden = $("#mark-tools").hidden = $("#marking").hidden = true;
    $("#mark h1").textContent = "Mark";
    $("#mark-problem").replaceChildren(...nothingYet(error.message));
  }
}

function saved(answer, reply) {
  trialSaved();
  if ($("#mark").hidden) return;
  if (reply && !reply.counts) notice(`A grade for ${answer.doc} changed nothing, because a newer one has been given.`);
  if (reply?.brief) drawBrief({ brief: reply.brief, isPending: reply.isSampled && reply.brief.needsJudging });
  if (reply?.measures && answer.query === current) grading.showValues(reply.measures);
  edition = undefined;
  refresh();
}

export function markView() {
  const deeper = (wanted) => {
    depth = wanted;
    loadQuery();
  };
  grading = new Grading({ deeper });
  $("#marking").append(grading.node);
  $("#earlier").onclick = () => open(order[order.indexOf(current) - 1]);
  $("#later").onclick = () => open(order[order.indexOf(current) + 1]);
  $("#which").onchange = ({ target }) => open(order[target.selectedIndex]);
  $("#next-open").onclick = guarded(async () => {
    const query = await nextOpen(current);
    query === undefined ? notice("Every result near the top is judged.") : open(query);
  });
  $("#judge-blind").onclick = judgeBlind;
  return { enter, refresh, saved };
}
