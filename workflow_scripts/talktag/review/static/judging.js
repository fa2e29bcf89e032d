// Giving verdicts and taking them back. The page moves on at once, but shows a verdict only when it is on disk.

import { ask } from "./api.js";
import { $, counted } from "./dom.js";
import { advance, catchUp, noteVerdict, readVerdicts, rethink, reveal } from "./list.js";
import { measureIfDue } from "./purity.js";
import { isShown, state, task, update } from "./state.js";

const given = [];
let failed = [];
let catchingUp;
let queue = Promise.resolve();

export const lastGiven = () => given.findLast((each) => isShown(each) && !each.undone);

export function judge(subject, verdict) {
  if (subject === undefined) return;
  const change = { ...task(), subject, verdict };
  if (state.mode !== "check") state.tags.find = change.tag;
  given.push(change);
  save(change);
  if (subject === state.list[state.cursor]) advance();
}

export function undo() {
  const last = lastGiven();
  if (!last) return;
  last.undone = true;
  save({ mode: last.mode, tag: last.tag, subject: last.subject, undoes: last });
  reveal(last.subject);
}

export function retry() {
  $("failure").close();
  for (const change of failed.splice(0)) {
    (change.undoes ?? change).undone = Boolean(change.undoes);
    save(change);
  }
}

/** One at a time, in the order of the keys. */
function save(change) {
  update({ saving: [...state.saving, change] });
  queue = queue.then(async () => {
    await send(change).catch((error) => report(change, error));
    update({ saving: state.saving.filter((each) => each !== change) });
    if (state.saving.length || $("failure").open) return;
    clearTimeout(catchingUp);
    catchingUp = setTimeout(catchUp, 3000);
    rethink();
    measureIfDue();
  });
}

async function send(change) {
  const { mode, tag, subject, verdict, undoes } = change;
  if (!undoes) {
    change.at = await ask("give", { mode, tag, subject, verdict });
    if (isShown(change)) noteVerdict(subject, verdict);
  } else if (undoes.at) {
    await ask("undo", { mode, tag, subject, at: undoes.at });
    await readVerdicts();
  } else {
    failed = failed.filter((each) => each !== undoes);
  }
  if (!$("failure").open) state.status = undoes ? "Undone" : "Saved";
}

/** The dialog takes the keyboard, so that nobody judges on in vain. */
function report(change, error) {
  (change.undoes ?? change).undone = !change.undoes;
  if (!$("failure").open) {
    failed = [];
    $("failure").showModal();
    if (isShown(change)) reveal(change.subject);
  }
  failed.push(change);
  state.status = "Not saved";
  $("failed").textContent = `${counted(failed.length, "change")} could not be saved`;
  $("lost").textContent = failed.map((each) => `${each.subject}: ${each.verdict ?? "undo"}`).join(", ");
  $("cause").textContent = error.message;
}

addEventListener("beforeunload", (event) => state.saving.length && event.preventDefault());
