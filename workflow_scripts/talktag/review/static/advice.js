// What to do next: where there is nothing to show, and when the judging is done.

import { $, el, fill } from "./dom.js";
import { plain, sample, state, task } from "./state.js";

const say = (text) => el("p", {}, text);
const code = (text) => el("pre", {}, text);
const command = (target) => code(`talktag ${target}${state.overview.options}`);
const quoted = (tag) => (/^(?!(y|n|yes|no|on|off|true|false|null)$)[a-z][\w -]*$/i.test(tag) ? tag : JSON.stringify(tag));

function forCheck() {
  const { targets } = state.overview;
  if (!sample()) {
    return [
      "There is no sample to check",
      say(`A blind check of a random draw gives a sample of stated purity. ${targets.length ? "Add" : "Once a tag is a target, add"} this to the data set:`),
      code(`samples:\n  - {tag: ${quoted(targets[0] ?? state.tags.find)}, purity: 0.9}`),
      say("Then run this, and start the page again:"),
      command("samples"),
    ];
  }
  if (!sample().drawn) return ["This sample has not been drawn", say("Run this, and load the page again:"), command("samples")];
  return ["The draw is answered", say("This writes the sample, its intervals and a sentence for a paper:"), command("samples")];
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
  if (state.problem) return ["That did not work", code(state.problem), say("Press R to try again.")];
  if (state.loading) return [state.mode === "search" && state.words ? "Searching…" : "Loading…"];
  if (state.mode === "check" && (state.show === "unseen" || !sample()?.drawn)) return forCheck();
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

function training(tag) {
  const { targets, targets_listed: listed, model_given: given, file } = state.overview;
  if (state.mode === "check") {
    return [say(`They are in ${file}. Those on a draw train nothing, but measure its sample when you run:`), command("samples")];
  }
  if (given) return [say(`They are in ${file}. This data set has a given model, so it trains on them only once you remove its model key.`)];
  const run = [say(`The verdicts are in ${file}. To train on them and tag the catalogue, run:`), command("predict")];
  if (targets.some((each) => plain(each) === plain(tag))) return run;
  if (!targets.length && state.overview.hashtags) {
    return [say(`They are in ${file}. To see how to add “${tag}” to the most used hashtags, run this and start the page again:`), command("audit")];
  }
  const lines = (listed ? [tag] : [...targets, tag]).map((each) => `- {name: ${quoted(each)}}`);
  return [
    say(`“${tag}” is a new tag. Once it has a few dozen verdicts, both yes and no, add ${listed ? "this under the data set's tags.targets" : "this to the data set"}:`),
    code(listed ? lines[0] : ["tags:", "targets:", ...lines.map((line) => `  ${line}`)].join("\n  ")),
    ...run,
  ];
}

export function openExport() {
  const { tag } = task();
  if (!tag) return;
  $("found").textContent = `Export the subjects judged to be “${tag}”`;
  for (const link of $("downloads").children) {
    Object.assign(link, { href: `found.${link.dataset.suffix}?${new URLSearchParams({ tag })}`, download: "" });
  }
  $("training").replaceChildren(...training(tag));
  $("export").showModal();
}
