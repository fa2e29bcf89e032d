// What to do next, where there is nothing to show; and the export.

import { $, el, fill } from "./dom.js";
import { saved } from "./judging.js";
import { isRunning } from "./runs.js";
import { sample, state, task } from "./state.js";

const say = (text) => el("p", {}, text);
const offer = (action, text) => (isRunning() ? say("A run is going on.") : el("p", {}, el("button", { className: "main", data: { action } }, text)));

function forCheck() {
  const opening = state.panel ? [] : [offer("panel", "Show the steps")];
  if (!sample()?.drawn) return ["There is no draw to check", say("A blind check of a random draw gives a sample of stated purity. Train on a tag, and then draw a sample."), ...opening];
  const title = state.vetting ? "Every subject of the sample has a verdict" : "The draw is answered";
  if (state.panel) return [title];
  if (state.steps?.sample?.written) return [title, say("The sample is ready."), ...opening];
  const retrains = state.steps?.unlearned ? " It first trains on your newer verdicts, and a new model may need further checks." : "";
  return [title, say(`Finishing writes the sample, its intervals and a sentence for a paper.${retrains}`), offer("finish", "Finish the sample")];
}

function forSearch() {
  const { why_no_search: why } = state.overview;
  const byExample = say("Type a subject's id, or press M on any subject, to see more like it.");
  if (why) return ["Search by example", say(why), byExample];
  return [
    "Search by words or by example",
    say("Describe what you are after. The search finds the comments that mean that, and then the subjects that look like theirs, also those that nobody discussed."),
    byExample,
  ];
}

function advice() {
  if (!state.overview) {
    const why = say(`Indexing reads every image once, and writes to results/${state.news.dataset} in the folder where you started the page.`);
    return ["The catalogue has no index yet", why, offer("index", "Index the catalogue")];
  }
  if (state.problem) return ["That did not work", el("pre", {}, state.problem), say("Press R to try again.")];
  if (state.loading) return [state.mode === "search" && state.words ? "Searching…" : "Loading…"];
  if (state.mode === "check" && (state.show === "unseen" || !sample()?.drawn)) return forCheck();
  if (state.show !== "unseen" && state.filter) return [`Nothing in this list has “${state.filter}”`];
  if (state.show === "others") return [`No other reviewer has judged “${task().tag}”`];
  if (state.show !== "unseen") return [`No verdict of ${state.show} on “${task().tag}” yet`];
  if (state.mode === "search" && !state.words && !state.like.length) return forSearch();
  return ["You have seen them all", say("Your verdicts are under Yes, No and Unsure, where you can change them.")];
}

export function drawAdvice() {
  if ($("empty").hidden) return;
  $("empty").classList.toggle("waiting", state.loading);
  const [title, ...parts] = advice();
  fill($("empty"), [title, parts.map((each) => each.textContent)], () => [el("h2", {}, title), ...parts]);
}

export async function openExport() {
  const { tag } = task();
  if (!tag) return;
  await saved();
  $("found").textContent = `Export the subjects judged to be “${tag}”`;
  for (const link of $("downloads").children) {
    Object.assign(link, { href: `found.${link.dataset.suffix}?${new URLSearchParams({ tag })}`, download: "" });
  }
  $("export").showModal();
}
