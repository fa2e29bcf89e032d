export const $ = (id) => document.getElementById(id);

/** Strings among the children become text, never markup. */
export function el(name, properties = {}, ...children) {
  const { data, ...rest } = properties;
  const element = Object.assign(document.createElement(name), rest);
  Object.assign(element.dataset, data);
  element.append(...children);
  return element;
}

/** Builds the children only when `key` has changed, so that images do not flicker. */
export function fill(parent, key, build) {
  const text = JSON.stringify(key);
  if (parent.filledFor !== text) parent.replaceChildren(...build());
  parent.filledFor = text;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
