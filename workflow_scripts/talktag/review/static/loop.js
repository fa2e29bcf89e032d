// The panel that leads from a tag's verdicts to its sample.

import { ask } from "./api.js";
import { $, counted, fill } from "./dom.js";
import { isRunning, request, startRun } from "./runs.js";
import { standing, state, task, update } from "./state.js";

let asking = 0;
let askedFor;

export const subjectOfLoop = () => ({ mode: "find", tag: task().tag || state.tags.find });
const isWanted = () => Boolean(state.overview) && (state.panel || (state.mode === "check" && state.list.every(standing)));

export async function readSteps() {
  if (!isWanted()) return;
  const mine = ++asking;
  const { tag } = subjectOfLoop();
  const steps = await ask("steps", subjectOfLoop()).catch((error) => ({ obstacle: error.message }));
  if (mine === asking) update({ steps: { ...steps, tag } });
}

function draw({ goal, level, check }) {
  startRun("draw", { ...subjectOfLoop(), goal, level, check });
}

export const loopActions = {
  panel: () => update({ panel: !state.panel }),
  index: () => startRun("index"),
  train: () => startRun("train", subjectOfLoop()),
  draw() {
    if ($("level").reportValidity() && $("checks").reportValidity()) {
      draw({ goal: $("aim").value, level: $("level").valueAsNumber, check: $("checks").valueAsNumber });
    }
  },
  more() {
    const { goal, level, written } = state.steps.sample;
    draw({ goal, level, check: written.checked + written.more_checks });
  },
  finish() {
    state.panel = true;
    startRun("finish");
  },
  cancel: () => request("cancel"),
  unlearn: () => confirm($("unlearn").title) && request("forget", subjectOfLoop()),
};

function trained({ yes, no, labelled, obstacle, model_given: given, is_tagged: tagged, unlearned }) {
  if (yes === undefined) return obstacle ?? "";
  const known = `${yes} yes and ${no} no${labelled > yes ? `; ${counted(labelled, "subject")} labelled so` : ""}.`;
  if (obstacle || given) return obstacle ? `${known} ${obstacle}` : "This data set has a given model, which learns no verdicts.";
  const drawn = state.overview.samples.filter((each) => each.drawn).map((each) => `“${each.tag}”`);
  const risk = drawn.length ? ` A new model changes the sample of ${drawn.join(" and of ")}, which may then need further checks.` : "";
  if (!tagged) return `${known} Ten of each are a start, and more are better. Include ordinary subjects.${risk}`;
  if (!unlearned) return `${known} The catalogue is tagged, and Find starts from the model.`;
  return `${known} The model has yet to learn ${counted(unlearned, "verdict")}. Every step here trains on those first.${risk}`;
}

function checked(sample) {
  if (!sample?.is_drawn) return "Judge each drawn subject, without the model's answer.";
  if (sample.waiting) return `${counted(sample.waiting, "subject")} to judge, without the model's answer.`;
  return sample.written ? "The draw is answered." : "The draw is answered. Finishing writes the sample's files.";
}

function drawForm(tag, sample) {
  // What is being typed stays until the sample itself changes.
  fill($("form-for"), [tag, sample?.goal, sample?.level, sample?.check], () => {
    [$("aim").value, $("level").value, $("checks").value] = [sample?.goal ?? "purity", sample?.level ?? 0.9, sample?.check ?? 150];
    return sample?.is_listed ? ["The configuration sets this goal, and the fewest checks."] : [];
  });
  $("aim").disabled = $("level").disabled = Boolean(sample?.is_listed);
  $("draw").textContent = sample?.is_drawn ? "Change the sample" : "Draw a sample";
}

export function drawLoop() {
  const { tag } = subjectOfLoop();
  const key = JSON.stringify([tag, isWanted(), state.saves]);
  if (key !== askedFor && !state.saving.length) {
    askedFor = key;
    readSteps();
  }
  $("loop").hidden = !state.panel;
  $("panel").ariaExpanded = state.panel;
  if ($("loop").hidden) return;
  const steps = state.steps?.tag === tag ? state.steps : {};
  const { sample } = steps;
  const written = sample?.written;
  const offer = (id, shown, ...needs) => Object.assign($(id), { hidden: !shown, disabled: !needs.every(Boolean) || isRunning() });
  $("loop-title").textContent = `From verdicts to a sample of “${tag}”`;
  $("trained").textContent = trained(steps);
  offer("train", true, steps.obstacle === "").textContent = steps.model_given ? "Tag the catalogue" : "Train and tag the catalogue";
  drawForm(tag, sample);
  offer("draw", true, steps.is_tagged);
  $("checked").textContent = checked(sample);
  offer("to-check", !sample?.is_drawn || sample.waiting, sample?.is_drawn);
  offer("finish", sample?.is_drawn && !sample.waiting && !written, steps.is_tagged);
  $("status").textContent = written ? `${counted(written.subjects, "subject")}, ${written.status}.` : "The sample's tables, its figure and a sentence for a paper.";
  fill($("sentence"), [written], () => [written?.sentence ?? ""]);
  $("sentence").hidden = !written?.sentence;
  offer("download", written?.sentence && !isRunning() && !state.saving.length).href = `sample.zip?${new URLSearchParams({ tag })}`;
  offer("more", written?.more_checks).textContent = `Draw ${written?.more_checks} more`;
  offer("vet", written?.sentence && written.unvetted).title = `A vetted list needs a verdict on ${counted(written?.unvetted ?? 0, "more subject")}`;
  offer("unlearn", steps.is_added);
  const reached = !steps.is_tagged ? 0 : !sample?.is_drawn ? 1 : written ? 3 : 2;
  [...$("steps").children].forEach((step, index) => (step.ariaCurrent = index === reached ? "step" : null));
}
