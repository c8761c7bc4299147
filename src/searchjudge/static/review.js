// The lead's lists of pairs to rule on. A pair stays where it is while the list is open, so no click lands on another.

import { $, all, make, show } from "./dom.js";
import { send, unchangedFromNow, waiting } from "./outbox.js";
import { pairView } from "./pair.js";
import { answerName, study, tryAsking } from "./server.js";

const FIRST = 20;
const ABOUT = {
  disputes: "The assessors gave different grades. Without a ruling, the lower median counts.",
  unclear: "Someone could not tell, and the pair still lacks a grade. It goes to the other assessors, unless you rule.",
  rulings: "A ruling counts in place of the assessors' grades, until it is withdrawn.",
};

let list = "disputes";
let cards = new Map(); // pair -> { node, answers }
let drawnState;

function drawAnswers(pair) {
  const { node, answers } = cards.get(pair);
  const unsaved = waiting().findLast((each) => each.ruling && each.pair === pair);
  const ruling = unsaved ? unsaved.kind === "grade" && { ...unsaved, name: study.name } : answers.findLast((each) => each.ruling);
  const rule = (answer) => {
    send({ pair, ruling: true, ...answer });
    drawAnswers(pair);
  };
  const line = ({ name, note, ...answer }) => make("li", {}, `${name}: ${answerName(answer)}`, note && ` (${note})`);
  show(node.querySelector("ul"), [answers.filter((each) => !each.ruling), study.scale], ([given]) => given.map(line));
  show(node.querySelector(".ruling"), study.scale, (scale) => [
    ...scale.map(([grade, name]) => make("button", { value: grade, onclick: () => rule({ kind: "grade", grade }) }, `Rule: ${name}`)),
    make("button", { className: "withdraw", onclick: () => rule({ kind: "undo" }) }, "Withdraw the ruling"),
  ]);
  for (const button of node.querySelectorAll("button[value]")) button.ariaPressed = String(Number(button.value) === ruling?.grade);
  node.querySelector(".withdraw").disabled = !ruling;
  node.lastChild.textContent = ruling ? `${ruling.name} ruled: ${answerName(ruling)}.` : "No ruling.";
}

async function fetchPairs(more) {
  const asked = cards;
  const unchanged = unchangedFromNow();
  const reply = await tryAsking("review", { list, more, known: [...cards.keys()], search: $("#search").value });
  if (!reply || asked !== cards) return false;
  for (const item of reply.items.filter(({ pair }) => !cards.has(pair))) {
    const parts = [make("ul", {}), make("div", { className: "ruling" }), make("p", { className: "quiet" })];
    cards.set(item.pair, { node: make("div", { className: "dispute" }, ...pairView(item, 3), ...parts), answers: reply.answers[item.pair] });
    $("#disputes").append(cards.get(item.pair).node);
  }
  for (const [pair, card] of cards) {
    if (unchanged()) card.answers = reply.answers[pair] ?? card.answers;
    drawAnswers(pair);
  }
  $("#more").hidden = !reply.more;
  $("#none").hidden = cards.size > 0;
  return unchanged();
}

function restart() {
  cards = new Map();
  drawnState = undefined;
  $("#disputes").replaceChildren();
  $("#about").textContent = ABOUT[list];
  for (const button of all("#lists button")) button.ariaPressed = String(button.value === list);
}

export function reviewLists() {
  const reopen = () => {
    restart();
    fetchPairs(true);
  };
  for (const button of all("#lists button")) {
    button.onclick = () => {
      list = button.value;
      reopen();
    };
  }
  $("#search").oninput = reopen;
  $("#more").onclick = () => fetchPairs(true);
  return {
    restart,
    async update({ lists, state }) {
      for (const button of all("#lists button")) button.lastChild.textContent = lists[button.value].toLocaleString();
      const signature = JSON.stringify([state, study.scale]);
      if (signature !== drawnState && (await fetchPairs(cards.size < FIRST))) drawnState = signature;
    },
  };
}
