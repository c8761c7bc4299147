// Starting up, moving between the screens, and keeping the open one current.

import { $, all } from "./dom.js";
import { historyView } from "./history.js";
import { drawStudy, isJudging, judgeView, revise, saved } from "./judge.js";
import { press } from "./keys.js";
import { leadView } from "./lead.js";
import { flush, openOutbox, unchangedFromNow } from "./outbox.js";
import { study, tryAsking } from "./server.js";

const REFRESH = 2000;

let views; // each has enter, and may have leave and refresh
let view;
let timer;
let settingUp;

function enter(name, details) {
  views[view]?.leave?.();
  view = name in views ? name : "judge";
  for (const button of all("nav button")) {
    $(`#${button.dataset.view}`).hidden = button.dataset.view !== view;
    button.ariaCurrent = button.dataset.view === view ? "page" : null;
  }
  document.body.classList.toggle("roomy", $(`#${view}`).classList.contains("bench"));
  $(view === "judge" ? "#item" : `#${view} h1`).focus();
  views[view].enter(details);
}

function go(name, details) {
  if (name === view) return;
  history.pushState({ view: name }, "");
  enter(name, details);
}

async function setUp() {
  const workbench = study.lead && (await import("./workbench/index.js"));
  const openRevision = (item, before) => {
    revise(item, before);
    go("judge");
  };
  views = { judge: judgeView(), history: historyView(openRevision), ...(study.lead && { lead: leadView(), ...(await workbench.views(go)) }) };
  const whenSaved = (answer, reply) => ("doc" in answer ? views.mark?.saved(answer, reply) : answer.ruling ? views.lead?.refresh() : saved(answer, reply));
  openOutbox({ judging: isJudging, saved: whenSaved });
  for (const button of all("nav button")) {
    button.onclick = () => go(button.dataset.view);
    button.hidden = !(button.dataset.view in views);
  }
  const first = history.state?.view ?? (study.opensWorkbench ? await workbench.firstView() : "judge");
  $("nav").hidden = false;
  addEventListener("keydown", press);
  addEventListener("popstate", () => enter(history.state?.view ?? first));
  enter(first);
}

async function refresh() {
  if (view) flush();
  const unchanged = unchangedFromNow();
  const reply = await tryAsking("start");
  if (reply) {
    Object.assign(study, reply, !unchanged() && { progress: study.progress });
    await (view ? views[view].refresh?.() : (settingUp ??= setUp()));
    drawStudy();
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, REFRESH);
}

$("#retry").onclick = refresh;
refresh();
