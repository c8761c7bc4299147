// Dropped files: sending them, showing how each was read, and turning each doubt into choices.

import { $, button, make, select, show, table } from "../dom.js";
import { call, guarded, job, withProgress } from "./calls.js";

const PIECE = 600_000; // as Base64 it stays under the 1 MiB that proxies allow by default
const KINDS = [["run", "Results"], ["judgments", "Judgments"], ["both", "Results with their marks"], ["queries", "Queries"], ["documents", "Documents"]];
const ROLES = { query: "Query", doc: "Result", run: "Engine", rank: "Rank", score: "Score", grade: "Mark", title: "Title", text: "Text", image: "Picture" };

let hooks;

const thenRefresh = (action) => guarded((...given) => action(...given).finally(hooks.refresh), $("#start-problem"));

function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split(",").at(-1)), onerror: () => reject(new Error("That cannot be read. Drop files, not a folder.")) });
    reader.readAsDataURL(blob);
  });
}

async function upload(files) {
  const total = files.reduce((sum, { size }) => sum + size, 0);
  const [sent, refused] = [[], []];
  await withProgress("Sending", async (progress, isCancelled) => {
    let done = 0;
    for (const file of files) {
      let name;
      try {
        ({ name } = await call("upload", { name: file.name, size: file.size, made: file.lastModified / 1000 }));
        for (let offset = 0; offset < file.size; offset += PIECE) {
          if (isCancelled()) throw new Error("Cancelled.");
          await call("piece", { name, offset, data: await base64(file.slice(offset, offset + PIECE)) });
          progress(done + offset, total);
        }
        sent.push({ name });
      } catch (error) {
        refused.push(error.message);
        if (name) await call("discard", { name });
        if (isCancelled()) break;
      }
      done += file.size;
    }
  });
  if (sent.length) await job("read", { files: sent });
  if (refused.length) throw new Error([...new Set(refused)].join(" "));
}

// `settings` are as `workbench/doubts.py` gives them. A new answer replaces an earlier one for the same key.
function withAnswer(options, settings) {
  const merged = { ...options };
  for (const { option, key } of settings) if (key !== null) merged[option] = (merged[option] ?? []).filter(([own]) => own !== key);
  for (const { option, key, value } of settings) {
    if (key === null) merged[option] = value;
    else if (value !== "") merged[option].push([key, value]);
  }
  return merged;
}

const reread = (files, settings) => job("read", { files: files.map(({ name, card, options }) => ({ name, kind: card?.kind, options: withAnswer(options, settings) })) });

function answerForm({ label, settings, choices }, headers, chosen) {
  const fields = settings.map(({ option, key, value }) => {
    if (value !== null) return null;
    const offered = choices.length ? choices : option === "columns" ? headers : [];
    const ariaLabel = key ?? label;
    if (offered.length) return select(ariaLabel, offered.map((each) => [each, each]), offered[0], () => {});
    return make("input", { required: true, ariaLabel, ...(option === "grades" && { type: "number", min: 0, step: "any" }) });
  });
  const onsubmit = thenRefresh(() => chosen(settings.map((each, at) => ({ ...each, value: fields[at]?.value ?? each.value }))));
  if (!fields.some(Boolean)) return make("form", { onsubmit }, make("button", {}, label.replace(/^(If|To) (.)/, (_, __, first) => first.toUpperCase()).replace(/^For the/, "Take the")));
  const labelled = fields.map((field, at) => field && make("label", {}, settings[at].key && `${ROLES[settings[at].key] ?? settings[at].key} `, field));
  return make("form", { className: "row", onsubmit }, `${label}:`, ...labelled, make("button", {}, "Read it so"));
}

function doubtBox({ text, answers }, headers, chosen, isBlocking) {
  if (!answers.length && !isBlocking) return make("p", { className: "quiet" }, text);
  return make("div", { className: "doubt" }, make("p", {}, text), make("div", { className: "row" }, ...answers.map((each) => answerForm(each, headers, chosen))));
}

function columnPickers(file) {
  const { headers, roles } = file.card;
  const kept = headers[0] === "1" ? Object.entries(roles).map(([key, value]) => ({ option: "columns", key, value })) : []; // numbers must name every column
  const picker = ([role, name]) => {
    const changed = thenRefresh((value) => reread([file], [...kept.filter(({ key }) => key !== role), { option: "columns", key: role, value }]));
    return make("label", {}, name, select(name, [["-", "None"], ...headers.filter(Boolean).map((each) => [each, each])], roles[role] ?? "-", changed));
  };
  return make("details", {}, make("summary", {}, "Change the columns"), make("div", { className: "row" }, ...Object.entries(ROLES).map(picker)));
}

function fileCard(file) {
  const { name, card, options } = file;
  const asKind = thenRefresh((kind) => job("read", { files: [{ name, kind, options }] }));
  const kinds = card?.kind === "study" ? [["study", "A study"]] : card?.kind ? KINDS : [[null, "What does it hold?"], ...KINDS];
  const heading = make(
    "div",
    { className: "row" },
    make("h3", {}, name),
    card && select(`What ${name} holds`, kinds, card.kind, asKind),
    (!card || Object.keys(options).length > 0) && button(card ? "Forget my answers" : "Read it", thenRefresh(() => job("read", { files: [{ name }] }))),
    button("Remove", thenRefresh(() => call("discard", { name })), { ariaLabel: `Remove ${name}` }),
  );
  if (!card) return make("div", { className: "card" }, heading);
  const columns = Object.entries(card.roles).map(([role, header]) => `${(ROLES[role] ?? role).toLowerCase()} from ${/^\d+$/.test(header) ? `column ${header}` : `"${header}"`}`);
  return make(
    "div",
    { className: "card" },
    heading,
    card.summary && make("p", {}, card.summary),
    !card.kind && !card.doubts.length && make("p", { className: "doubt" }, "It could be results or judgments. Say above which it holds."),
    card.isReady && make("p", { className: "quiet" }, `Read as ${card.format}${columns.length ? `: ${columns.join(", ")}` : ""}.`),
    card.preview?.rows.length > 0 && make("div", { className: "wide" }, table(card.preview.headers, card.preview.rows.map((row) => row.map((cell) => cell ?? "")))),
    ...card.doubts.map((each) => doubtBox(each, card.headers, (settings) => reread([file], settings), !card.isReady)),
    card.headers.length > 0 && columnPickers(file),
  );
}

async function add() {
  try {
    await job("add");
    await hooks.moveOn();
  } catch (error) {
    if (error.cancelled) error.message = "Cancelled. What went in so far stays, and adding the files again completes it.";
    if (!error.doubt) throw error; // a doubt is shown with its choices
  }
}

export function drawTray(tray) {
  $("#largest").textContent = `${tray.largest >> 20} MiB`;
  show($("#tray"), tray, ({ files, doubt }) => {
    const ready = files.filter(({ card }) => card?.isReady);
    const label = ready.length === files.length ? "Add to the study" : `Add the ${ready.length} that can be read`;
    return [
      ...files.map(fileCard),
      doubt && doubtBox(doubt, [], (settings) => reread(ready, settings).then(add), true),
      ready.length > 0 && make("p", {}, button(label, thenRefresh(add), { className: "main" })),
    ];
  });
}

export function setUpFiles(given) {
  hooks = given;
  const send = thenRefresh(upload);
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  $("#drop input").onchange = ({ target }) => {
    send([...target.files]);
    target.value = "";
  };
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dragging");
    hooks.bringUp();
    send([...event.dataTransfer.files]);
  });
}
