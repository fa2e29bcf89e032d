// News from the server: a run's progress, its results, and what suggestions have learned.

import { ask } from "./api.js";
import { $, el, fill } from "./dom.js";
import { saved } from "./judging.js";
import { state, update } from "./state.js";

const TITLES = { cancelling: "Cancelling…", cancelled: "Cancelled. Finished work is kept, so starting again goes on from there.", failed: "The run failed" };
let asking = 0;
let timer;
let handle;
let witnessed = false; // an earlier run that went well is no news
let refusal = "";

export const isRunning = () => ["running", "cancelling"].includes(state.news.run?.state);
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;

/** `onNews` gets the news and those before, and has done its work before either is shown. */
export function follow(onNews) {
  handle = onNews;
  addEventListener("visibilitychange", () => document.hidden || poll().catch(() => {}));
  return poll();
}

async function poll() {
  const mine = ++asking;
  clearTimeout(timer);
  try {
    const news = await ask("news");
    if (mine !== asking) return;
    state.skew = news.now - Date.now();
    await handle(news, state.news);
    if (mine === asking) update({ news });
  } finally {
    if (mine === asking && !document.hidden) timer = setTimeout(() => poll().catch(() => {}), isRunning() ? 500 : 2000);
  }
}

/** After the verdicts that are still being saved, since the run is to read them. */
export async function startRun(name, question = {}) {
  asking++;
  refusal = "";
  update({ news: { ...state.news, run: { state: "running", seconds: 0, bars: [], remarks: [] } } });
  await saved();
  await request(name, question);
}

export async function request(name, question = {}) {
  await ask(name, question).catch((error) => (refusal = error.message));
  await poll().catch(() => update({ news: { ...state.news, run: null } }));
}

export function dismiss() {
  sessionStorage.setItem("talktag dismissed", state.news.run?.log);
  witnessed = false;
  refusal = "";
  update();
}

function bar([what, done, total]) {
  const title = what[0].toUpperCase() + what.slice(1);
  return el("label", {}, title, el("progress", total ? { max: total, value: done } : {}), total ? `${done} of ${total}` : "");
}

export function drawRun() {
  const { run, problem } = state.news;
  witnessed ||= isRunning();
  const unread = run?.state === "failed" && sessionStorage.getItem("talktag dismissed") !== run.log;
  const shown = refusal ? { state: "failed", failure: refusal, remarks: [] } : witnessed || unread ? run : null;
  $("problem").hidden = !problem;
  $("problem").textContent = problem ?? "";
  $("run").hidden = !shown;
  $("run").dataset.state = shown?.state ?? "";
  if (!shown) return;
  const { seconds, bars = [], failure, log, remarks } = shown;
  const title = TITLES[shown.state] ?? (shown.state === "done" ? `Done in ${clock(seconds)}` : `Running, ${clock(seconds)}`);
  $("run-title").textContent = refusal ? "That did not start" : title;
  fill($("bars"), bars, () => bars.map(bar));
  $("cancel").hidden = !isRunning();
  $("dismiss").hidden = isRunning() && !refusal;
  $("run-failure").hidden = !failure;
  fill($("run-failure"), [failure, log], () => [failure ?? "", log ? `\nFull log: ${log}` : ""]);
  $("remarks").hidden = isRunning() || !remarks.length;
  fill($("remarks").lastElementChild, remarks, () => [remarks.join("\n")]);
}
