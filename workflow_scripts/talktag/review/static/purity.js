// The interval of the sample that is being checked.

import { ask } from "./api.js";
import { $, counted } from "./dom.js";
import { sample, standing, state, task, update } from "./state.js";

// After every single verdict, the interval's move would tell on which side of the cut that subject lies.
const EVERY = 5;
let measuredAt = 0;
let asking = 0;

export async function measure() {
  const mine = ++asking;
  if (state.mode !== "check" || !sample()?.drawn) return;
  measuredAt = state.verdicts.size;
  const interval = await ask("interval", task()).catch((error) => ({ problem: error.message }));
  if (mine === asking) update({ interval });
}

export function measureIfDue() {
  if (Math.abs(state.verdicts.size - measuredAt) >= EVERY || state.list.every(standing)) measure();
}

/** Bounds are rounded outward. */
function described([low, estimate, high]) {
  const [down, up] = [Math.floor(low * 100 + 1e-6), Math.ceil(high * 100 - 1e-6)].map((each) => (each / 100).toFixed(2));
  return `${estimate.toFixed(2)} (${down} to ${up})`;
}

export function drawPurity() {
  $("purity").hidden = state.mode !== "check" || !sample()?.drawn;
  if ($("purity").hidden) return;
  const { goal, level } = sample();
  const { interval } = state;
  const [low, estimate, high] = interval?.[goal] ?? [0, null, 1];
  Object.assign($("range").style, { left: `${100 * low}%`, right: `${100 - 100 * high}%` });
  $("estimate").hidden = estimate === null;
  $("estimate").style.left = `${100 * estimate}%`;
  $("goal").style.left = `${100 * level}%`;
  const shares = [...new Set(["purity", goal])].filter((name) => interval?.[name]);
  $("measured").textContent = shares.length
    ? `Best cut, ${counted(interval.subjects, "subject")}: ${shares.map((name) => `${name} ${described(interval[name])}`).join(", ")}`
    : `No interval yet. The goal is a ${goal} of ${level}`;
  $("caution").textContent =
    interval?.problem || interval?.status || `Provisional until the draw is done. 95%, renewed every ${EVERY} verdicts.`;
}
