// Starting up, moving between the screens, and keeping the open one current.

import { $, all } from "./dom.js";
import { historyView } from "./history.js";
import { drawStudy, isJudging, judgeView, revise, saved } from "./judge.js";
import { press } from "./keys.js";
import { leadView } from "./lead.js";
import { flush, openOutbox, unchangedFromNow } from "./outbox.js";
import { study, tryAsking } from "./server.js";

const REFRESH = 2000;

let views; // each may have enter, leave and refresh
let view;
let timer;

function enter(name) {
  views[view]?.leave?.();
  view = name in views ? name : "judge";
  for (const button of all("nav button")) {
    $(`#${button.dataset.view}`).hidden = button.dataset.view !== view;
    button.ariaCurrent = button.dataset.view === view ? "page" : null;
  }
  $(view === "judge" ? "#item" : `#${view} h1`).focus();
  views[view].enter();
}

function go(name) {
  if (name === view) return;
  history.pushState({ view: name }, "");
  enter(name);
}

function setUp() {
  openOutbox({ judging: isJudging, saved: (answer, reply) => (answer.ruling ? views.lead?.refresh() : saved(answer, reply)) });
  const openRevision = (item, before) => {
    revise(item, before);
    go("judge");
  };
  views = { judge: judgeView(), history: historyView(openRevision), ...(study.lead && { lead: leadView() }) };
  for (const button of all("nav button")) {
    button.onclick = () => go(button.dataset.view);
    button.hidden = !(button.dataset.view in views);
  }
  $("nav").hidden = false;
  addEventListener("keydown", press);
  addEventListener("popstate", () => enter(history.state?.view));
  enter(history.state?.view);
}

async function refresh() {
  if (views) flush();
  const unchanged = unchangedFromNow();
  const reply = await tryAsking("start");
  if (reply) {
    Object.assign(study, reply, !unchanged() && { progress: study.progress });
    views ? await views[view].refresh() : setUp();
    drawStudy();
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, REFRESH);
}

$("#retry").onclick = refresh;
refresh();
