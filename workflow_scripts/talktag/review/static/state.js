const remembered = JSON.parse(localStorage.getItem("talktag") ?? "{}");

/** How things look, which outlasts the page. */
export const looks = { theme: "", stretch: "auto", sharp: false, tile: 190, view: "grid", ...remembered };

export const state = {
  news: {},
  skew: 0, // milliseconds by which the server's clock is ahead
  overview: null, // none until there is an index
  mode: "unusual",
  tags: { check: "", find: "", free: "interesting" }, // Search and Unusual share the last
  words: "",
  like: [],
  unlike: [],
  matches: new Map(), // subject → the comment by which a search found it
  show: "unseen",
  filter: "", // of a list of verdicts
  vetting: false, // whether Check goes on from the draw to the rest of the sample
  image: 0, // which one the grid shows
  list: [],
  cursor: 0, // may be one past the end
  pointed: undefined, // the tile that the pointer has moved over since the cursor last did
  loading: false,
  problem: "", // why there is no list
  verdicts: new Map(), // only those on disk: subject → { verdict, settled, others }
  saving: [], // changes on their way there
  saves: 0,
  status: "",
  panel: false,
  steps: null,
  interval: null,
};

export const tagSlot = () => (state.mode in state.tags ? state.mode : "free");
export const task = () => ({ mode: state.mode, tag: state.tags[tagSlot()] });
export const current = () => state.list[state.cursor];
export const plain = (tag) => tag.normalize("NFKC").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
export const sample = () => state.overview.samples.find((each) => plain(each.tag) === plain(state.tags.check));

/** Whether a task's verdicts are those on the page now. */
export const isShown = ({ mode, tag }) => (mode === "check") === (state.mode === "check") && tag === task().tag;

/** One's own verdict, "saving", or nothing. */
export function standing(subject) {
  if (state.saving.some((each) => each.subject.includes(subject) && isShown(each))) return "saving";
  return state.verdicts.get(subject)?.verdict ?? "";
}

export const changes = new EventTarget();

export function update(values = {}) {
  Object.assign(state, values);
  changes.dispatchEvent(new Event("change"));
}

export function restyle(values) {
  localStorage.setItem("talktag", JSON.stringify(Object.assign(looks, values)));
  update();
}
