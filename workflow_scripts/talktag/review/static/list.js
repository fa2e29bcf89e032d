// Which subjects are on the page, and moving among them.

import { ask } from "./api.js";
import { looks, sample, standing, state, task, update } from "./state.js";

const PAGE = 48;
const SUGGESTIONS = 24;
export const AHEAD = 3; // subjects that are loaded before they are due

// An answer is dropped if the list, or the verdicts, have changed since it was asked for.
let listing = 0;
let exhausted = false;

function canList() {
  if (state.mode === "check") return Boolean(sample()?.drawn);
  return state.mode !== "search" || state.show !== "unseen" || Boolean(state.words || state.like.length);
}

/** False if a save came between. */
async function tryReading() {
  const [list, saves] = [listing, state.saves];
  const rows = state.mode === "check" && !canList() ? [] : await ask("verdicts", task());
  if (list !== listing || saves !== state.saves) return list !== listing;
  update({ verdicts: new Map(rows.map(([subject, verdict, settled, others]) => [subject, { verdict, settled, others }])) });
  return true;
}

export async function readVerdicts() {
  while (!(await tryReading()));
}

/** Their verdicts are hidden from now on, so "No to the rest" would take them for unjudged. */
async function dropDrawn() {
  const mine = listing;
  const drawn = new Set(await ask("withheld", { ...task(), shown: state.list }));
  const kept = (subjects) => subjects.filter((each) => !drawn.has(each));
  if (mine === listing && drawn.size) update({ list: kept(state.list), cursor: kept(state.list.slice(0, state.cursor)).length, pointed: undefined });
}

/** With other tabs, reviewers and runs. A fault here is left for the next save to report. */
export const catchUp = () => dropDrawn().then(tryReading).catch(() => {});

export function noteVerdict(subjects, verdict) {
  const own = subjects.map((each) => [each, { verdict, settled: verdict, others: state.verdicts.get(each)?.others }]);
  state.verdicts = new Map([...own, ...state.verdicts, ...own]);
}

/** `first` leads the new list. */
export async function open(values = {}, first = []) {
  const mine = ++listing;
  const empty = { list: [], cursor: 0, pointed: undefined, verdicts: new Map(), matches: new Map(), problem: "", loading: true };
  update({ show: "unseen", ...values, ...empty });
  try {
    const examples = state.mode === "search" && state.words ? await ask("examples", { ...task(), words: state.words }) : [];
    if (mine !== listing) return;
    if (examples.length) return open({ show: state.show, words: "", like: examples, unlike: [] }, state.show === "unseen" ? examples : []);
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
    const [seen, words] = [new Set(shown), state.filter.toLowerCase()];
    const mentions = new Set(words ? await ask("mentions", { ...task(), words }) : []);
    const isListed = ([subject, { verdict, others = "" }]) =>
      (state.show === "others" ? others : verdict === state.show) &&
      (mentions.has(subject) || `${subject} ${others}`.toLowerCase().includes(words));
    return [...state.verdicts].filter((each) => isListed(each) && !seen.has(each[0])).slice(0, PAGE).map(([subject]) => subject);
  }
  const { words, like, unlike, mode, vetting, matches } = state;
  const fresh = await ask("unseen", { ...task(), words, like, unlike, vetting, shown, count: mode === "find" ? SUGGESTIONS : PAGE });
  if (mode === "search" && words) {
    for (const match of Object.entries(await ask("matches", { ...task(), words, shown: fresh }))) matches.set(...match);
  }
  return fresh;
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
  update({ cursor, pointed: undefined });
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
