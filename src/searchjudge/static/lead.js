// The lead's screen: whether to stop, the budget, and the people with their links.

import { $, counted, make, show, table } from "./dom.js";
import { drawStudy } from "./judge.js";
import { reviewLists } from "./review.js";
import { ask, study, tryAsking } from "./server.js";

let review;
let soon;

function drawEstimate({ estimate, state }) {
  const isCurrent = JSON.stringify(estimate.state) === JSON.stringify(state);
  const sentence = estimate.error ? `The estimate failed. ${estimate.error}` : (estimate.sentence ?? "Working out which run leads.");
  show($("#verdict"), sentence, () => [sentence]);
  $("#outdated").hidden = isCurrent || !estimate.sentence;
  $("#settled").classList.toggle("outdated", !isCurrent);
  const part = (each) => (each.rows ? [table(each.headers, each.rows), each.caption && make("p", { className: "quiet" }, each.caption)] : make("p", {}, each));
  show($("#evidence"), estimate.parts ?? [], (parts) => parts.flatMap(part));
  clearTimeout(soon);
  if (!isCurrent) soon = setTimeout(refresh, 700);
}

function drawBudget({ unspent, unchosen }) {
  $("#budget").hidden = !unchosen;
  $("#budget span").textContent = `The budget has ${counted(unspent, "pair")} left to choose, of ${unchosen.toLocaleString()} in the pool.`;
}

function personRow({ number, name, lead, graded, linked, holds }) {
  const act = (what, body) => tryAsking(what, body).then(refresh);
  const revoke = () => confirm(`Revoke every link of ${name}? Their judgments stay.`) && act("revoke", { name });
  const link = !linked ? "none" : name === study.name ? "yours" : make("button", { onclick: revoke, ariaLabel: `Revoke ${name}` }, "Revoke");
  const held = make(
    "div",
    {},
    make("ul", { className: "quiet" }, ...holds.map(({ query, doc }) => make("li", {}, `${query.slice(0, 40)}: ${doc.slice(0, 40)}`))),
    make("button", { onclick: () => act("release", { person: number }), ariaLabel: `Release the pairs of ${name}` }, "Release"),
    make("span", { className: "quiet" }, ` ${holds[0]?.minutes} min left`),
  );
  return [name, lead ? "lead" : "assessor", graded.toLocaleString(), link, holds.length ? held : "nothing"];
}

async function refresh() {
  const reply = !$("#lead").hidden && (await tryAsking("lead"));
  if (!reply) return;
  study.progress = { ...study.progress, ...reply.progress };
  drawStudy();
  drawEstimate(reply);
  drawBudget(reply.budget);
  show($("#problems"), reply.problems, (problems) => problems.map((text) => make("p", { className: "notice" }, text)));
  show($("#people"), reply.people, (people) => [table(["name", "role", "graded", "link", "holds"], people.map(personRow))]);
  await review.update(reply);
}

async function copy(field, button) {
  field.select();
  // The clipboard's own interface is missing on plain HTTP.
  const copied = await (navigator.clipboard?.writeText(field.value).then(() => true, () => false) ?? document.execCommand("copy"));
  button.textContent = copied ? "Copied" : "Press Ctrl-C";
}

async function invite(wanted) {
  try {
    const { name, link } = await ask("invite", wanted);
    const field = make("input", { value: link, readOnly: true, ariaLabel: `The link of ${name}` });
    const button = make("button", { onclick: () => copy(field, button) }, "Copy");
    $("#link").replaceChildren(make("p", {}, `Send this to ${name}. It is shown only once.`), make("div", { className: "row" }, field, button));
    $("#invite").reset();
    await refresh();
  } catch (error) {
    const again = make("button", { onclick: () => invite({ ...wanted, again: true }) }, "It is the same person: make the link");
    const warning = error.status === 409 ? `${error.message} For someone else, choose another name.` : error.message;
    $("#link").replaceChildren(make("p", { className: "notice" }, make("span", {}, warning), error.status === 409 && again));
  }
}

export function leadView() {
  review = reviewLists();
  $("#invite").onsubmit = (event) => {
    event.preventDefault();
    invite({ name: $("#invitee").value, lead: $("#as-lead").checked });
  };
  $("#budget").onsubmit = async (event) => {
    event.preventDefault();
    const pairs = $("#budget input").valueAsNumber;
    $("#budget").reset();
    await tryAsking("budget", { pairs });
    await refresh();
  };
  return {
    enter() {
      review.restart();
      return refresh();
    },
    refresh,
  };
}
