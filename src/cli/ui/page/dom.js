// Elements and formats. Strings become text nodes here, and the page's policy forbids markup.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * Leaves the same text alone, which spares a layout.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {HTMLElement} element @param {string} title */
export const titled = (element, title) => Object.assign(element, { title });

/** @param {string} tag @param {string} title @param {string} advice */
export const emptyState = (tag, title, advice) =>
  make(tag, "empty", make("b", "", title), make("span", "", advice));

const numbers = new Intl.NumberFormat("en");

/** @param {number} value */
export const number = (value) => numbers.format(value);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} microseconds */
export function duration(microseconds) {
  if (microseconds < 1000) return `${Math.max(0, Math.round(microseconds))} µs`;
  const [value, unit] = microseconds < 1e6 ? [microseconds / 1e3, "ms"] : [microseconds / 1e6, "s"];
  return `${value.toFixed(value < 100 ? 1 : 0)} ${unit}`;
}

/**
 * The local time, to the millisecond.
 * @param {number} microseconds
 */
export function clock(microseconds) {
  const date = new Date(microseconds / 1000);
  return `${date.toTimeString().slice(0, 8)}.${String(date.getMilliseconds()).padStart(3, "0")}`;
}

export const darkScheme = matchMedia("(prefers-color-scheme: dark)");

/** @type {Map<string, string>} */
const colours = new Map();
darkScheme.addEventListener("change", () => colours.clear());

/**
 * A colour of theme.css, for a canvas.
 * @param {string} name
 */
export function colour(name) {
  if (!colours.has(name))
    colours.set(name, getComputedStyle(document.body).getPropertyValue(`--${name}`));
  return colours.get(name) ?? "";
}

/**
 * A cleared context that counts in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function blank(canvas, width, height) {
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down)
    Object.assign(canvas, { width: across, height: down });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return pen;
}
