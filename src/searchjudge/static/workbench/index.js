// The workbench: four more screens for a lead. Nobody else loads any of it.

import { $, button, make } from "../dom.js";
import { offerWhenEmpty } from "../judge.js";
import { queueUnjudged, setNavigation } from "./actions.js";
import { call } from "./calls.js";
import { improveView } from "./improve.js";
import { markView } from "./mark.js";
import { overviewView } from "./overview.js";
import { startView } from "./start.js";

function addStyles(href) {
  return new Promise((resolve) => document.head.append(make("link", { rel: "stylesheet", href, onload: resolve, onerror: resolve })));
}

export async function views(go) {
  const [markup] = await Promise.all([
    fetch("static/workbench/views.html").then((response) => response.text()),
    addStyles("static/results.css"),
    addStyles("static/workbench/workbench.css"),
  ]);
  const parts = new DOMParser().parseFromString(markup, "text/html");
  $("nav").prepend(parts.querySelector("#bench-tabs").content);
  $("#banners").append(parts.querySelector("#bench-banner").content);
  $("main").append(parts.querySelector("#bench-views").content);
  setNavigation(go);
  offerWhenEmpty((queued) => [button("Queue every unjudged result near the top", () => queueUnjudged().then(queued))]);
  return { start: startView(), mark: markView(), results: overviewView(), improve: improveView() };
}

export async function firstView() {
  const { runs, engines, jobs, tray } = await call("contents");
  if (jobs.length || tray.files.length) return "start";
  return runs.length ? "results" : engines.length ? "improve" : "start";
}
