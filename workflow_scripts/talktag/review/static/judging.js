// Giving verdicts and taking them back. The page moves on at once, but shows a verdict only when it is on disk.
// Until then the browser keeps it, and sends it again after a reload. It is dated by its key, so it overrules no newer one.

import { ask } from "./api.js";
import { $, counted } from "./dom.js";
import { advance, catchUp, noteVerdict, open, readVerdicts, rethink, reveal } from "./list.js";
import { measureIfDue } from "./purity.js";
import { changes, isShown, state, task, update } from "./state.js";

const PATIENCE = 15; // seconds
const given = [];
let sending = false;
let latest = 0;
let catchingUp;

const shelf = () => `talktag unsaved ${JSON.stringify([state.overview.file, state.overview.reviewer])}`;
const keep = (change) => localStorage.setItem(shelf() + change.made, JSON.stringify(change));
const now = () => new Date((latest = Math.max(latest + 1, Date.now() + state.skew))).toISOString();

export const lastGiven = () => given.findLast((each) => isShown(each) && !each.undone);

export function judge(subjects, verdict) {
  if (subjects[0] === undefined) return;
  const made = now();
  const change = { ...task(), subject: subjects, verdict, made, at: made };
  if (state.mode !== "check") state.tags.find = change.tag;
  given.push(change);
  save(change);
  if (subjects.includes(state.list[state.cursor])) advance();
}

export async function undo() {
  const last = lastGiven();
  if (!last) return;
  last.undone = true;
  save({ mode: last.mode, tag: last.tag, subject: last.subject, made: now(), at: last.at });
  if (last.subject.every((each) => state.list.includes(each)) || last.subject.length === 1) return reveal(last.subject[0]);
  await saved();
  if (isShown(last)) open({}, last.subject);
}

/** Resolves once nothing is on its way to the disk. */
export async function saved() {
  while (state.saving.length) await new Promise((resolve) => changes.addEventListener("change", resolve, { once: true }));
}

/** What an earlier page left unsaved. */
export function resume() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(shelf()));
  state.saving = keys.sort().map((key) => ({ ...JSON.parse(localStorage.getItem(key)), late: true }));
  sendAll();
}

export function discard() {
  const [first] = state.saving;
  for (const { made, at, verdict } of state.saving.toReversed()) {
    localStorage.removeItem(shelf() + made);
    for (const each of given) if (each.at === at) each.undone = Boolean(verdict);
  }
  update({ saving: [], status: "Discarded" });
  $("failure").close();
  if (isShown(first)) reveal(first.subject[0]);
  catchUp();
}

function save(change) {
  keep(change);
  update({ saving: [...state.saving, change] });
  sendAll();
}

/** One at a time, in the order of the keys. */
async function sendAll() {
  if (sending || !state.saving.length) return;
  sending = true;
  update({ status: "" });
  try {
    while (state.saving.length) await send(state.saving[0]);
    clearTimeout(catchingUp);
    catchingUp = setTimeout(catchUp, 3000);
    rethink();
    measureIfDue();
  } catch (error) {
    report(error);
  }
  sending = false;
}

async function send(change) {
  const { mode, tag, subject, verdict, made } = change;
  const at = await ask(verdict ? "give" : "undo", { mode, tag, subject, verdict, at: change.at }, PATIENCE);
  localStorage.removeItem(shelf() + made);
  if (verdict && at !== change.at) {
    for (const each of state.saving.slice(1)) if (each.at === change.at) keep(Object.assign(each, { at }));
    change.at = at;
  }
  if (!verdict || change.late) await readVerdicts().catch(() => {});
  else if (isShown(change)) noteVerdict(subject, verdict);
  update({ saving: state.saving.slice(1), saves: state.saves + 1, status: verdict ? "Saved" : "Undone" });
}

/** The dialog takes the keyboard, so that nobody judges on in vain. */
function report(error) {
  for (const change of state.saving) change.late = true;
  update({ status: "Not saved" });
  $("failed").textContent = `${counted(state.saving.length, "change")} could not be saved`;
  $("lost").textContent = state.saving.map((each) => `${each.subject.join(", ")}: ${each.verdict ?? "undo"}`).join("; ");
  $("cause").textContent = error.message;
  $("failure").showModal();
}

$("failure").addEventListener("close", sendAll);
addEventListener("beforeunload", (event) => state.saving.length && event.preventDefault());
