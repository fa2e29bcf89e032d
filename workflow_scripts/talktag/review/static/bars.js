// The header, the toolbar and the footer.

import { $, counted, el, fill } from "./dom.js";
import { lastGiven } from "./judging.js";
import { current, looks, plain, sample, standing, state, task } from "./state.js";
import { address } from "./tiles.js";

const PURPOSES = {
  find: "Suggestions follow your verdicts.",
  unusual: "The oddest first. Say yes to a few, and Find looks for more.",
};

export function describeDataset(dataset) {
  const { subjects, simulated, tags, samples, reviewer, why_no_search: why } = state.overview;
  document.title = `${dataset} · talktag review`;
  $("dataset").replaceChildren(dataset, el("small", { className: "quiet" }, counted(subjects, "subject") + (reviewer && ` · judging as ${reviewer}`)));
  $("simulated").hidden = !simulated;
  $("tags").replaceChildren(...tags.map((value) => el("option", { value })));
  $("sample").replaceChildren(...samples.map(({ tag }) => el("option", { value: tag }, tag)));
  $("words").placeholder = why ? "A subject's id" : "Words, or a subject's id";
}

function example(subject, verdict) {
  const [name] = state.overview.images;
  return el(
    "button",
    { title: `Remove ${subject} from the examples`, data: { action: "forget", subject, verdict } },
    name ? el("img", { src: address(subject, name, "small"), alt: "" }) : "",
    `${verdict === "yes" ? "like" : "unlike"} ×`,
  );
}

function purpose() {
  const { mode, show, news, overview } = state;
  if (show === "unseen") return mode === "find" && news.is_learning ? "Learning from your verdicts. Judge on meanwhile." : (PURPOSES[mode] ?? "");
  const isDrawn = overview.samples.some((each) => each.drawn && plain(each.tag) === plain(task().tag));
  return isDrawn && mode !== "check" ? "Drawn subjects are under Check." : "";
}

function drawToolbar() {
  const { mode, like, unlike } = state;
  $("naming").hidden = mode === "check";
  $("sampling").hidden = mode !== "check" || !task().tag;
  $("lists").hidden = !task().tag;
  $("words").hidden = $("examples").hidden = mode !== "search";
  $("filter").hidden = state.show === "unseen";
  $("purpose").hidden = !($("purpose").textContent = purpose());
  for (const [id, value] of Object.entries({ tag: task().tag, sample: sample()?.tag ?? "", words: state.words, filter: state.filter })) {
    if (document.activeElement !== $(id)) $(id).value = value;
  }
  fill($("examples"), [like, unlike], () => [
    ...like.map((each) => example(each, "yes")),
    ...unlike.map((each) => example(each, "no")),
  ]);
  const unseen = mode === "check" && state.show === "unseen" ? state.list.filter((each) => !standing(each)).length : "";
  const counts = { unseen, yes: 0, no: 0, unsure: 0, others: 0 };
  for (const { verdict, others } of state.verdicts.values()) {
    if (verdict) counts[verdict]++;
    if (others) counts.others++;
  }
  for (const button of $("lists").children) {
    const { value } = button.dataset;
    button.ariaPressed = value === state.show;
    button.hidden = value === "others" && !counts.others && state.show !== value;
    button.lastChild.textContent = counts[value];
  }
}

function drawFooter() {
  const { images } = state.overview;
  const none = current() === undefined;
  $("view").textContent = looks.view === "grid" ? "Single" : "Grid";
  $("stretch").textContent = looks.stretch;
  $("choose-image").hidden = images.length < 2;
  $("image").textContent = images[state.image] ?? "";
  $("question").textContent = task().tag && `${task().tag}?`;
  for (const button of $("answers").querySelectorAll("[data-value]")) button.disabled = none;
  $("rest").hidden = $("grid").hidden || state.show !== "unseen" || !images.length;
  $("undo").disabled = !lastGiven();
  for (const button of $("by-example").children) button.disabled = none || state.mode === "check";
  $("unlike").hidden = state.mode !== "search" || !state.like.length;
}

export function drawBars() {
  for (const button of $("modes").children) button.ariaPressed = button.dataset.value === state.mode;
  $("saved").textContent = state.saving.length && state.status !== "Not saved" ? "Saving…" : state.status;
  $("saved").classList.toggle("failed", $("saved").textContent === "Not saved");
  drawToolbar();
  drawFooter();
}
