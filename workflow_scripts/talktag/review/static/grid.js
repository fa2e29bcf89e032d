import { $, el } from "./dom.js";
import { more } from "./list.js";
import { current, looks, standing, state } from "./state.js";
import { drawTiles, tile, VERDICTS } from "./tiles.js";

let scrolledTo;

function withButtons(subject) {
  const buttons = Object.entries(VERDICTS).map(([value, word]) =>
    el("button", { tabIndex: -1, data: { action: "judge", value, subject } }, word),
  );
  const own = tile(subject);
  const like = el("button", { className: "alike", tabIndex: -1, data: { action: "like", subject } }, "More like this");
  own.firstChild.after(el("div", { className: "quick" }, ...buttons), like);
  return own;
}

export function drawGrid() {
  $("grid").style.setProperty("--tile", `calc(${looks.tile}px * var(--shape, 1))`);
  $("grid").dataset.mode = state.mode;
  drawTiles($("grid"), $("grid").hidden ? [] : state.list, withButtons);
  const selected = $("grid").hidden ? null : current();
  if (selected !== scrolledTo) $("grid").children[state.cursor]?.scrollIntoView({ block: "nearest" });
  scrolledTo = selected;
}

/** Those without a verdict whose image is in sight, or has been scrolled past. */
export function rest() {
  const { bottom } = $("grid").getBoundingClientRect();
  const wasSeen = (each) => {
    const [image, { top, height }] = [each.querySelector("img"), each.firstChild.getBoundingClientRect()];
    return image?.complete && image.naturalWidth && top + 0.9 * height <= bottom;
  };
  return [...$("grid").children].filter(wasSeen).map((each) => each.dataset.subject).filter((each) => !standing(each));
}

$("grid").addEventListener("pointermove", ({ target, movementX, movementY }) => {
  if (movementX || movementY) state.pointed = target.closest(".tile")?.dataset.subject;
});
$("grid").addEventListener("pointerleave", () => (state.pointed = undefined));

export const columns = () => getComputedStyle($("grid")).gridTemplateColumns.split(" ").length;

// Only a person's scrolling asks for more: suggestions made early would miss the verdicts still to come.
for (const name of ["wheel", "touchmove", "scrollend"]) {
  const nearEnd = ({ currentTarget: grid }) => grid.scrollHeight - grid.scrollTop - grid.clientHeight < 200 && more();
  $("grid").addEventListener(name, nearEnd, { passive: true });
}
