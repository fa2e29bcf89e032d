// One subject, with all that is known of it.

import { ask } from "./api.js";
import { $, counted, el, fill } from "./dom.js";
import { AHEAD } from "./list.js";
import { current, looks, standing, state, task } from "./state.js";
import { drawTiles, frame, tile, VERDICTS } from "./tiles.js";

const BEHIND = 5;
let ready = new Map(); // the subjects around the cursor, with their images and details on the way

function prepared(subject) {
  const key = JSON.stringify([subject, task(), looks.stretch]);
  if (ready.has(key)) return [key, ready.get(key)];
  const { images } = state.overview;
  const own = { frames: (images.length ? images : [""]).map((name) => frame(subject, name, "large")) };
  if (images.length > 1) own.frames.forEach((each, index) => each.append(el("span", {}, images[index])));
  ask("details", { ...task(), subject })
    .catch((error) => ({ failure: error.message }))
    .then((details) => Object.assign(own, { details }) && drawSingle());
  return [key, own];
}

function section(title, ...parts) {
  return parts.length ? [el("h3", {}, title), ...parts] : [];
}

function described({ failure, position, problems, labels, link, similar, comments }) {
  if (failure) return section("No details", el("p", {}, failure));
  const talk = link ? [el("a", { href: link, target: "_blank", rel: "noopener noreferrer" }, "Open in Talk ↗")] : [];
  const alike = similar.length ? [el("div", { className: "similar" }, ...similar.map((each) => tile(...each)))] : [];
  const blind = state.mode === "check" ? [el("p", { className: "quiet" }, "Labels and the model's answer are withheld, so that your verdict measures the model.")] : [];
  return [
    ...section("Position", ...position.map((text) => el("p", { className: "position" }, text))),
    ...section("Missing", ...Object.entries(problems).map(([name, why]) => el("p", {}, `${name}: ${why}`))),
    ...section("Labels", ...labels.map((text) => el("span", { className: "label" }, text))),
    ...section("Most similar labelled subjects", ...alike),
    ...section(
      comments.length ? counted(comments.length, "comment") : "No comments",
      ...talk,
      ...comments.map((text) => el("p", { className: "comment" }, text)),
    ),
    ...section("A blind check", ...blind),
  ];
}

function verdictLine(subject) {
  const verdict = standing(subject);
  if (!(verdict in VERDICTS)) return verdict ? "Saving…" : "No verdict yet";
  const { settled } = state.verdicts.get(subject);
  return `${VERDICTS[verdict]}, saved${settled === verdict ? "" : `. With other reviewers' verdicts it counts as ${settled}`}`;
}

export function drawSingle() {
  if ($("single").hidden) return;
  const { list, cursor } = state;
  const subject = current();
  const around = new Set([subject, ...list.slice(Math.max(cursor - 1, 0), cursor + AHEAD)]);
  ready = new Map([...around].map(prepared));
  const [[key, { frames, details }]] = ready;
  $("stage").style.setProperty("--columns", frames.length > 3 ? Math.ceil(Math.sqrt(frames.length)) : frames.length);
  fill($("stage"), key, () => frames);
  fill($("details"), [key, details], () => (details ? described(details) : []));
  fill($("subject"), subject, () => [subject]);
  $("verdict").textContent = verdictLine(subject);
  $("verdict").dataset.verdict = standing(subject);
  $("strip").style.setProperty("--behind", Math.min(cursor, BEHIND));
  drawTiles($("strip"), list.slice(Math.max(cursor - BEHIND, 0), cursor + AHEAD), tile);
}
