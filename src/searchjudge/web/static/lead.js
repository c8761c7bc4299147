// The lead's screen: progress, links, the stopping signal, and rulings.

import { send } from "./outbox.js";
import { $, answerName, ask, make, pairView, table, trouble } from "./shared.js";

const reporting = (action) => (event) => action(event).catch((error) => trouble(error.message));

export async function showLead(study) {
  $("#invite").onsubmit = reporting(async (event) => {
    event.preventDefault();
    const name = $("#invitee").value;
    const { secret } = await ask("invite", { name });
    $("#link").textContent = `Send this to ${name}. It is shown only once: ${location.origin}${location.pathname}#${secret}`;
    await showPeople(study);
  });
  $("#settled").replaceChildren(make("p", {}, "Working it out."));
  await showPeople(study);
  const { parts } = await ask("settled");
  $("#settled").replaceChildren(...parts.map((part) => (part.rows ? table(part.headers, part.rows) : make("p", {}, part))));
}

async function showPeople(study) {
  const { progress, assessors, disagreements } = await ask("lead");
  const rows = assessors.map(({ name, lead, graded, linked }) => {
    const revoke = reporting(async () => {
      if (!confirm(`Revoke every link of ${name}? Their judgments stay.`)) return;
      await ask("revoke", { name });
      await showPeople(study);
    });
    const link = !linked ? "none" : name === study.name ? "yours" : make("button", { onclick: revoke, ariaLabel: `Revoke ${name}` }, "Revoke");
    return [name, lead ? "lead" : "assessor", graded.toLocaleString(), link];
  });
  const made = `${progress.done.toLocaleString()} of ${progress.required.toLocaleString()} judgments are made.`;
  $("#people").replaceChildren(make("p", {}, made), table(["name", "role", "graded", "link"], rows));
  const count = make("p", {}, `Pairs that await a ruling: ${disagreements.waiting.toLocaleString()}. Without one, the lower median counts.`);
  $("#disputes").replaceChildren(count, ...disagreements.items.map((item) => dispute(study, item)));
}

function dispute(study, item) {
  const ruled = item.answers.findLast(({ ruling }) => ruling)?.grade;
  const buttons = study.scale.map(([grade, name]) => make("button", { ariaPressed: String(grade === ruled), onclick: () => rule(grade) }, `Rule: ${name}`));
  function rule(grade) {
    buttons.forEach((button, at) => (button.ariaPressed = String(study.scale[at][0] === grade)));
    send({ pair: item.pair, kind: "grade", grade, ruling: true });
  }
  const answers = item.answers
    .filter(({ ruling }) => !ruling)
    .map((answer) => make("li", {}, `${answer.name}: ${answerName(study, answer)}`, answer.note && ` (${answer.note})`));
  return make("div", { className: "dispute" }, ...pairView(item, 3), make("ul", {}, ...answers), make("div", { className: "ruling" }, ...buttons));
}
