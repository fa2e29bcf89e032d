// What the keys and buttons do.

import { openExport } from "./advice.js";
import { ask } from "./api.js";
import { $ } from "./dom.js";
import { columns, rest } from "./grid.js";
import { discard, judge, saved, undo } from "./judging.js";
import { move, open, reveal } from "./list.js";
import { loopActions, subjectOfLoop } from "./loop.js";
import { measure } from "./purity.js";
import { dismiss } from "./runs.js";
import { current, looks, plain, restyle, state, task, update } from "./state.js";

export const MODES = ["check", "find", "search", "unusual"];
export const LISTS = ["unseen", "yes", "no", "unsure", "others"];
const STRETCHES = ["auto", "linear", "asinh", "sqrt", "log", "zscale"];
const CYCLING = ["view", "stretch", "image", "theme"];
const DOUBLE_CLICK = 600; // milliseconds
let clickedAt = 0;

const after = (values, value) => values[(values.indexOf(value) + 1) % values.length];
const without = (subjects, subject) => subjects.filter((each) => each !== subject);
const isDark = () => (looks.theme ? looks.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);

export async function begin(values) {
  await open({ interval: null, ...values });
  measure();
}

/** A fresh list is no reason to renew the interval early. */
function refresh() {
  return state.mode === "check" && state.interval ? open({ show: state.show }) : begin({ show: state.show });
}

/** Find's next suggestions then follow from them all. */
async function noToTheRest() {
  if ($("rest").hidden) return;
  const [subjects, { list }] = [rest(), state];
  judge(subjects, "no");
  if (state.mode !== "find" || !subjects.length) return;
  await saved();
  if (state.list[0] === list[0] && !$("rest").hidden) refresh();
}

function toCheck(vetting) {
  state.tags.check = subjectOfLoop().tag;
  begin({ mode: "check", vetting });
}

function searchByExample(own, other, subject = state.pointed ?? current()) {
  if (subject === undefined || state.mode === "check") return;
  const refining = state.mode === "search" && state.like.length;
  if (!refining && own === "unlike") return;
  const examples = refining ? state : { like: [], unlike: [] };
  state.tags.free = task().tag;
  const values = { [own]: [...without(examples[own], subject), subject], [other]: without(examples[other], subject) };
  open({ mode: "search", words: "", ...values }, own === "like" ? [subject] : []);
}

function focusOn(id) {
  $(id).focus();
  $(id).select();
}

const actions = {
  ...loopActions,
  judge({ value, subject }) {
    if (subject === undefined) return judge([current()], value);
    judge([subject], value);
    reveal(subject);
  },
  rest: noToTheRest,
  undo,
  discard,
  dismiss,
  check: () => toCheck(false),
  vet: () => toCheck(true),
  mode({ value }) {
    begin({ mode: value, vetting: false });
    if (value === "search" && !state.words && !state.like.length) focusOn("words");
  },
  show: ({ value }) => open({ show: value }),
  pick({ subject }) {
    reveal(subject);
    restyle({ view: "single" });
  },
  view: () => restyle({ view: after(["grid", "single"], looks.view) }),
  stretch: () => restyle({ stretch: after(STRETCHES, looks.stretch) }),
  image: () => update({ image: (state.image + 1) % (state.overview.images.length || 1) }),
  theme: () => restyle({ theme: isDark() ? "light" : "dark" }),
  like: ({ subject } = {}) => searchByExample("like", "unlike", subject),
  unlike: () => searchByExample("unlike", "like"),
  forget: ({ subject }) => open({ like: without(state.like, subject), unlike: without(state.unlike, subject) }),
  export: openExport,
  help: () => $("help").showModal(),
  close: () => document.querySelector("dialog[open]").close(),
};

const resize = (factor) => restyle({ tile: Math.min(600, Math.max(90, looks.tile * factor)) });
const row = () => (looks.view === "grid" ? columns() : 1);
const moves = { arrowleft: () => -1, arrowright: () => 1, arrowup: () => -row(), arrowdown: row };
const keys = {
  y: () => judge([current()], "yes"),
  n: () => judge([current()], "no"),
  u: () => judge([current()], "unsure"),
  a: noToTheRest,
  z: undo,
  enter: actions.view,
  escape: () => restyle({ view: "grid" }),
  ...Object.fromEntries(MODES.map((value, index) => [index + 1, () => actions.mode({ value })])),
  l: () => open({ show: after(LISTS.filter((_, index) => !$("lists").children[index].hidden), state.show) }),
  r: refresh,
  t: () => (state.mode === "check" ? $("sample").focus() : focusOn("tag")),
  "/"() {
    if (state.show !== "unseen") return focusOn("filter");
    if (state.mode !== "search") begin({ mode: "search" });
    focusOn("words");
  },
  m: actions.like,
  x: actions.unlike,
  s: actions.stretch,
  p: () => restyle({ sharp: !looks.sharp }),
  i: actions.image,
  "+": () => resize(1.25),
  "=": () => resize(1.25),
  "-": () => resize(0.8),
  e: actions.export,
  g: actions.panel,
  d: actions.theme,
  "?": actions.help,
};

function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  if (!state.overview) return;
  if (event.target.matches("input, select")) {
    if (key === "enter" && event.target === $("words")) open({ words: $("words").value.trim(), like: [], unlike: [] });
    if (key === "escape" && event.target === $("tag")) $("tag").value = task().tag;
    if (key === "enter" || key === "escape") event.target.blur();
    return;
  }
  if (!(key in moves || key in keys) || (key === "enter" && event.target.matches("button, a, summary"))) return;
  event.preventDefault();
  if (key in moves) move(moves[key]());
  else if (!event.repeat) keys[key](); // a key held down must not judge subjects unseen
}

function onClick(event) {
  const source = event.target.closest("[data-action]");
  if (!source) return;
  if (event.detail) source.blur(); // so that Enter does not press it again
  // The second click of a double one would land on the next subject.
  if (event.detail > 1 && event.timeStamp - clickedAt < DOUBLE_CLICK && !CYCLING.includes(source.dataset.action)) return;
  clickedAt = event.timeStamp;
  actions[source.dataset.action](source.dataset);
}

function nameTag({ target }) {
  const typed = target.value.trim();
  target.blur();
  if (!plain(typed)) return update();
  if (target === $("sample")) state.tags.check = target.value;
  else state.tags.find = state.tags.free = state.overview.tags.find((each) => plain(each) === plain(typed)) ?? typed;
  begin({ vetting: false });
}

export function listen() {
  addEventListener("keydown", onKey);
  addEventListener("click", onClick);
  for (const id of ["tag", "sample"]) $(id).addEventListener("change", nameTag);
  $("filter").addEventListener("input", ({ target }) => open({ show: state.show, filter: target.value.trim() }));
  // The first search loads a language model, which can happen while the person types.
  const warmUp = () => state.overview.why_no_search || ask("unseen", { ...task(), words: "source" }).catch(() => {});
  $("words").addEventListener("focus", warmUp, { once: true });
  // A datalist offers only what matches the text that is there.
  $("tag").addEventListener("pointerdown", () => Object.assign($("tag"), { placeholder: task().tag, value: "" }));
  $("tag").addEventListener("blur", () => update());
}
