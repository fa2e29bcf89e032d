import { begin, LISTS, listen, MODES } from "./actions.js";
import { drawAdvice } from "./advice.js";
import { ask } from "./api.js";
import { describeDataset, drawBars } from "./bars.js";
import { $, el } from "./dom.js";
import { drawGrid } from "./grid.js";
import { resume } from "./judging.js";
import { catchUp, rethink } from "./list.js";
import { drawLoop, readSteps } from "./loop.js";
import { drawPurity } from "./purity.js";
import { drawRun, follow } from "./runs.js";
import { drawSingle } from "./single.js";
import { changes, current, looks, plain, sample, standing, state, tagSlot, task } from "./state.js";

const tabsOwn = () => `talktag ${state.overview.file}`;

function draw() {
  document.documentElement.dataset.theme = looks.theme;
  document.body.classList.toggle("sharp", looks.sharp);
  document.body.classList.toggle("unindexed", !state.overview);
  document.querySelector("main").ariaBusy = state.loading;
  const finished = current() === undefined && !state.loading && state.list.every(standing);
  $("grid").hidden = looks.view !== "grid" || !state.list.length || finished;
  $("single").hidden = looks.view === "grid" || current() === undefined;
  $("empty").hidden = !($("grid").hidden && $("single").hidden);
  for (const part of [drawRun, drawAdvice]) part();
  if (!state.overview) return;
  for (const part of [drawBars, drawLoop, drawPurity, drawGrid, drawSingle]) part();
  remember();
}

/** The address says what is on the page. The tab keeps the rest, for a reload. */
function remember() {
  const { mode, tags, words, like, unlike, show, vetting, panel } = state;
  const place = new URLSearchParams({ ...task(), ...(show !== "unseen" && { show }), ...(mode === "search" && words && { words }) });
  for (const [name, subjects] of Object.entries(mode === "search" ? { like, unlike } : {})) subjects.forEach((each) => place.append(name, each));
  if (location.hash !== `#${place}`) history.replaceState(null, "", `#${place}`);
  sessionStorage.setItem(tabsOwn(), JSON.stringify({ tags, words, like, unlike, vetting, panel }));
}

/** Where the address says, or else where there is most to do. */
function start() {
  const { samples, targets, tags } = state.overview;
  const place = new URLSearchParams(location.hash.slice(1));
  const { mode, tag = "", words = "", show } = Object.fromEntries(place);
  state.tags.find = targets[0] ?? tags[0] ?? state.tags.free;
  Object.assign(state, JSON.parse(sessionStorage.getItem(tabsOwn())));
  state.mode = MODES.includes(mode) ? mode : targets.length ? "find" : "unusual";
  if (plain(tag)) state.tags[tagSlot()] = tag;
  if (!sample()) state.tags.check = samples[0]?.tag ?? "";
  if (mode === "search") Object.assign(state, { words, like: place.getAll("like"), unlike: place.getAll("unlike") });
  begin({ show: LISTS.includes(show) ? show : "unseen" });
}

async function onNews(news, before) {
  if (state.overview && !news.version) return location.reload(); // a run has taken the index away
  if (news.version && news.version !== before.version) {
    const [overview, isFirst] = [await ask("overview"), !state.overview];
    if (isFirst && state.overview) return;
    state.overview = overview;
    describeDataset(news.dataset);
    if (isFirst) return [start, resume].forEach((each) => each());
    if (!sample()) state.tags.check = overview.samples[0]?.tag ?? "";
    if (state.mode === "check") begin({ show: state.show });
    else catchUp();
  }
  if (news.version !== before.version || news.run?.state !== before.run?.state) await readSteps();
  if (state.overview && (news.version !== before.version || news.lessons !== before.lessons)) rethink();
}

try {
  changes.addEventListener("change", draw);
  addEventListener("focus", () => state.overview && catchUp());
  addEventListener("hashchange", () => state.overview && start());
  listen();
  await follow(onNews);
} catch (error) {
  $("empty").replaceChildren(el("h2", {}, "The page cannot start"), el("pre", {}, error.message));
  $("empty").hidden = false;
}
