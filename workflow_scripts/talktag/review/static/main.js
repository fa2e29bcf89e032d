import { begin, listen, MODES } from "./actions.js";
import { drawAdvice } from "./advice.js";
import { ask } from "./api.js";
import { describeDataset, drawBars } from "./bars.js";
import { $, el } from "./dom.js";
import { drawGrid } from "./grid.js";
import { catchUp } from "./list.js";
import { drawPurity } from "./purity.js";
import { drawSingle } from "./single.js";
import { changes, current, looks, plain, standing, state, tagSlot, task } from "./state.js";

function draw() {
  document.documentElement.dataset.theme = looks.theme;
  document.body.classList.toggle("sharp", looks.sharp);
  const finished = current() === undefined && !state.loading && state.list.every(standing);
  $("grid").hidden = looks.view !== "grid" || !state.list.length || finished;
  $("single").hidden = looks.view === "grid" || current() === undefined;
  $("empty").hidden = !($("grid").hidden && $("single").hidden);
  for (const part of [drawBars, drawPurity, drawGrid, drawSingle, drawAdvice]) part();
  const place = `#${new URLSearchParams({ ...task(), ...(state.mode === "search" && { words: state.words }) })}`;
  if (location.hash !== place) history.replaceState(null, "", place);
}

/** Where the address says, or else where there is most to do. */
function start() {
  const { samples, targets, tags } = state.overview;
  const { mode, tag = "", words = "" } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  Object.assign(state.tags, { check: samples[0]?.tag ?? "", find: targets[0] ?? tags[0] ?? state.tags.free });
  state.mode = MODES.includes(mode) ? mode : targets.length ? "find" : "unusual";
  if (state.mode === "check" ? samples.some((each) => each.tag === tag) : plain(tag)) state.tags[tagSlot()] = tag;
  begin({ words });
}

try {
  state.overview = await ask("overview");
  describeDataset();
  changes.addEventListener("change", draw);
  addEventListener("focus", catchUp);
  listen();
  start();
} catch (error) {
  $("empty").replaceChildren(el("h2", {}, "The page cannot start"), el("pre", {}, error.message));
  $("empty").hidden = false;
}
