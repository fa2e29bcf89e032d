// One subject, with all that is known of it.

import { ask } from "./api.js";
import { $, counted, el, fill } from "./dom.js";
import { AHEAD } from "./list.js";
import { current, looks, standing, state, task } from "./state.js";
import { drawTiles, frame, tile, VERDICTS } from "./tiles.js";

const BEHIND = 5;
let ready = new Map(); // the subjects around the cursor, with their images and details on the way

function prepared(subject) {
  const key = JSON.stringify([subject, task(), looks.stretch, state.news.version]);
  if (ready.has(key)) return [key, ready.get(key)];
  const { images } = state.overview;
  const own = { frames: (images.length ? images : [""]).map((name) => frame(subject, name, "large")) };
  if (images.length > 1) own.frames.forEach((each, index) => each.append(el("span", {}, images[index])));
  ask("details", { ...task(), subject })
    .catch((error) => ({ failure: error.message }))
    .then((details) => {
      own.details = details;
      images.forEach((name, index) => details.scales?.[name] && own.frames[index].append(scaleBar(...details.scales[name])));
      drawSingle();
    });
  return [key, own];
}

function scaleBar(share, length) {
  const bar = el("b", { className: "scale-bar" }, length);
  bar.style.setProperty("--share", share);
  return bar;
}

const outward = (text, href) => el("a", { href, target: "_blank", rel: "noopener noreferrer" }, `${text} ↗`);

function section(title, ...parts) {
  return parts.length ? [el("h3", {}, title), ...parts] : [];
}

function described({ failure, position, viewers, problems, labels, columns, link, similar, comments }, match) {
  if (failure) return section("No details", el("p", {}, failure));
  const talk = link ? [outward("Open in Talk", link)] : [];
  const sky = viewers.length ? [el("p", { className: "viewers" }, ...viewers.map((each) => outward(...each)))] : [];
  const cells = columns.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  const alike = similar.length ? [el("div", { className: "similar" }, ...similar.map((each) => tile(...each)))] : [];
  const blind = state.mode === "check" ? [el("p", { className: "quiet" }, "Labels, the catalogue's columns and the model's answer are withheld, so that your verdict measures the model.")] : [];
  return [
    ...section("The comment that matched", ...(match ? [el("p", { className: "match" }, match)] : [])),
    ...section("Position", ...position.map((text) => el("p", { className: "position" }, text)), ...sky),
    ...section("Missing", ...Object.entries(problems).map(([name, why]) => el("p", {}, `${name}: ${why}`))),
    ...section("Labels", ...labels.map((text) => el("span", { className: "label" }, text))),
    ...section("Most similar labelled subjects", ...alike),
    ...section(
      comments.length ? counted(comments.length, "comment") : "No comments",
      ...talk,
      ...comments.map((text) => el("p", { className: "comment" }, text)),
    ),
    ...section("In the catalogue", ...(cells.length ? [el("dl", {}, ...cells)] : [])),
    ...section("A blind check", ...blind),
  ];
}

function verdictLine(subject) {
  const verdict = standing(subject);
  const { settled, others } = state.verdicts.get(subject) ?? {};
  if (verdict === "saving") return "Saving…";
  if (!others) return verdict ? `${VERDICTS[verdict]}, saved` : "No verdict yet";
  return `You: ${verdict || "none yet"}; ${others}${verdict && settled !== verdict ? `. It counts as ${settled}` : ""}`;
}

export function drawSingle() {
  if ($("single").hidden) return;
  const { list, cursor } = state;
  const subject = current();
  const match = state.matches.get(subject);
  const around = new Set([subject, ...list.slice(Math.max(cursor - 1, 0), cursor + AHEAD)]);
  ready = new Map([...around].map(prepared));
  const [[key, { frames, details }]] = ready;
  $("stage").style.setProperty("--columns", frames.length > 3 ? Math.ceil(Math.sqrt(frames.length)) : frames.length);
  fill($("stage"), key, () => frames);
  fill($("details"), [key, details, match], () => (details ? described(details, match) : []));
  fill($("subject"), subject, () => [subject]);
  $("verdict").textContent = verdictLine(subject);
  $("verdict").dataset.verdict = standing(subject);
  $("strip").style.setProperty("--behind", Math.min(cursor, BEHIND));
  drawTiles($("strip"), list.slice(Math.max(cursor - BEHIND, 0), cursor + AHEAD), tile);
}
