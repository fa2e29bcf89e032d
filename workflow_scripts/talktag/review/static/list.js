// Which subjects are on the page, and moving among them.

import { ask } from "./api.js";
import { looks, sample, standing, state, task, update } from "./state.js";

const PAGE = 48;
const SUGGESTIONS = 24;
export const AHEAD = 3; // subjects that are loaded before they are due

// An answer is dropped if the list, or the verdicts, have changed since it was asked for.
let listing = 0;
let reading = 0;
let exhausted = false;

function canList() {
  if (state.mode === "check") return Boolean(sample()?.drawn);
  return state.mode !== "search" || state.show !== "unseen" || Boolean(state.words || state.like.length);
}

export async function readVerdicts() {
  const mine = ++reading;
  const rows = state.mode === "check" && !canList() ? [] : await ask("verdicts", task());
  if (mine !== reading) return;
  update({ verdicts: new Map(rows.map(([subject, verdict, settled]) => [subject, { verdict, settled }])) });
}

/** With other tabs and reviewers. A fault here is left for the next save to report. */
export const catchUp = () => readVerdicts().catch(() => {});

export function noteVerdict(subject, verdict) {
  reading++;
  state.verdicts = new Map([[subject, null], ...state.verdicts]).set(subject, { verdict, settled: verdict });
}

/** `first` leads the new list. */
export async function open(values = {}, first = []) {
  const mine = ++listing;
  update({ show: "unseen", ...values, list: [], cursor: 0, verdicts: new Map(), problem: "", loading: true });
  try {
    await readVerdicts();
    if (mine !== listing) return;
    exhausted = !canList();
    state.list = first;
    await extend();
  } catch (error) {
    if (mine === listing) update({ problem: error.message, loading: false });
  }
}

async function following(shown) {
  if (state.show !== "unseen") {
    const seen = new Set(shown);
    return [...state.verdicts.keys()].filter((each) => standing(each) === state.show && !seen.has(each)).slice(0, PAGE);
  }
  const { words, like, unlike, mode } = state;
  return ask("unseen", { ...task(), words, like, unlike, shown, count: mode === "find" ? SUGGESTIONS : PAGE });
}

/** Keeps the subjects that `kept` gives, and follows them with fresh ones. */
async function extend(kept = () => state.list) {
  const mine = listing;
  update({ loading: true });
  try {
    const fresh = exhausted ? [] : await following(kept());
    if (mine !== listing) return;
    exhausted = !fresh.length;
    const list = [...new Set([...kept(), ...fresh])];
    const skipped = state.cursor < list.length ? -1 : list.findIndex((each) => !standing(each));
    update({ list, cursor: skipped < 0 ? state.cursor : skipped, loading: false, problem: "" });
  } catch (error) {
    if (mine === listing) update({ problem: error.message, loading: false });
  }
}

export function more() {
  if (!state.loading && !exhausted) extend();
}

/** Suggestions that are not yet in sight follow the latest verdicts. The grid shows them all, so it stays still. */
export function rethink() {
  if (state.mode !== "find" || state.show !== "unseen" || looks.view === "grid" || state.loading) return;
  const inSight = () => Math.max(state.cursor + AHEAD, state.list.findLastIndex(standing) + 1);
  exhausted = false;
  extend(() => state.list.slice(0, looks.view === "grid" ? undefined : inSight()));
}

export function moveTo(cursor) {
  update({ cursor });
  if (cursor >= state.list.length - AHEAD) more();
}

export const move = (steps) => moveTo(Math.max(0, Math.min(state.list.length - 1, state.cursor + steps)));

/** Puts it in the list if need be. */
export function reveal(subject) {
  if (!state.list.includes(subject)) state.list = state.list.toSpliced(state.cursor + 1, 0, subject);
  moveTo(state.list.indexOf(subject));
}

export function advance() {
  if (state.show !== "unseen") return move(1);
  const next = state.list.findIndex((each, index) => index > state.cursor && !standing(each));
  const skipped = exhausted ? state.list.findIndex((each) => !standing(each)) : -1;
  moveTo([next, skipped, state.list.length].find((index) => index >= 0));
}
