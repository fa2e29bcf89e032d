import { $, el } from "./dom.js";
import { more } from "./list.js";
import { current, looks, state } from "./state.js";
import { drawTiles, tile, VERDICTS } from "./tiles.js";

let scrolledTo;

function withButtons(subject) {
  const buttons = Object.entries(VERDICTS).map(([value, word]) =>
    el("button", { tabIndex: -1, data: { action: "judge", value, subject } }, word),
  );
  const own = tile(subject);
  own.append(el("div", { className: "quick" }, ...buttons));
  return own;
}

export function drawGrid() {
  $("grid").style.setProperty("--tile", `calc(${looks.tile}px * var(--shape, 1))`);
  drawTiles($("grid"), $("grid").hidden ? [] : state.list, withButtons);
  const selected = $("grid").hidden ? null : current();
  if (selected !== scrolledTo) $("grid").children[state.cursor]?.scrollIntoView({ block: "nearest" });
  scrolledTo = selected;
}

export const columns = () => getComputedStyle($("grid")).gridTemplateColumns.split(" ").length;

// Only a person's scrolling asks for more: suggestions made early would miss the verdicts still to come.
for (const name of ["wheel", "touchmove", "scrollend"]) {
  const nearEnd = ({ currentTarget: grid }) => grid.scrollHeight - grid.scrollTop - grid.clientHeight < 200 && more();
  $("grid").addEventListener(name, nearEnd, { passive: true });
}
