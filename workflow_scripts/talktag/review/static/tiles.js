// Images, and the small tiles of the grid and the strip.

import { el } from "./dom.js";
import { looks, standing, state } from "./state.js";

export const VERDICTS = { yes: "Yes", no: "No", unsure: "Unsure" };

export const address = (subject, name, size) =>
  `image?${new URLSearchParams({ subject, name, size, stretch: looks.stretch })}`;

/** Tiles take the shape of the first image that arrives, since plots are seldom square. */
function adoptShape({ target }) {
  const { style } = document.documentElement;
  const shape = Math.min(2, Math.max(0.75, target.naturalWidth / target.naturalHeight));
  if (!style.getPropertyValue("--shape")) style.setProperty("--shape", shape);
}

export function frame(subject, name, size) {
  if (!name) return el("div", { className: "frame" }, el("p", {}, "No image"));
  const image = el("img", {
    loading: size === "small" ? "lazy" : "eager",
    alt: `${subject}, ${name}`,
    draggable: false,
    onload: adoptShape,
    onerror: () => image.replaceWith(el("p", {}, "No image")),
    src: address(subject, name, size),
  });
  return el("div", { className: state.overview.pictures.includes(name) ? "frame picture" : "frame" }, image);
}

export function tile(subject, caption = subject) {
  return el(
    "figure",
    { className: "tile", title: subject, data: { subject, action: "pick" } },
    frame(subject, state.overview.images[state.image], "small"),
    el("figcaption", {}, el("span", {}, caption), el("b")),
    el("p", { className: "note" }),
  );
}

/** Tiles that stay are left in place, so that their images do not flicker. */
export function drawTiles(parent, subjects, make) {
  const look = [looks.stretch, state.image].join();
  if (parent.look !== look) parent.replaceChildren();
  parent.look = look;
  const wanted = new Set(subjects);
  const tiles = new Map([...parent.children].map((each) => [each.dataset.subject, each]));
  tiles.forEach((each, subject) => wanted.has(subject) || each.remove());
  subjects.forEach((subject, index) => {
    const own = tiles.get(subject) ?? make(subject);
    if (parent.children[index] !== own) parent.insertBefore(own, parent.children[index] ?? null);
    own.ariaCurrent = subject === state.list[state.cursor];
    const [verdict, others] = [standing(subject), state.verdicts.get(subject)?.others];
    const note = [others, state.matches.get(subject)].filter(Boolean).join(" · ");
    if (own.lastChild.title !== note) Object.assign(own.lastChild, { title: note, textContent: note });
    if (own.dataset.verdict === verdict) return;
    own.dataset.verdict = verdict;
    own.querySelector("b").textContent = verdict && (VERDICTS[verdict] ?? "Saving…");
  });
}
