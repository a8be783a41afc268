// Which events the timeline shows.
import { byId, inputById } from "./dom.js";

const MOST_SUGGESTIONS = 200;
const FIELDS = /** @type {const} */ (["resource", "namespace", "name", "writer"]);
const SUGGESTED = /** @type {const} */ (["resource", "namespace", "writer"]);

const known = Object.fromEntries(FIELDS.map((field) => [field, new Set()]));
const typeBoxes = [...byId("types").querySelectorAll("input")];

/** @type {((story: Story) => boolean)[]} */
let tests = [];
let showsNoise = false;

/**
 * A value that has been seen is matched whole, so that "pods" is only pods; any other in part.
 * @param {typeof FIELDS[number]} field
 * @param {string} text
 * @returns {(story: Story) => boolean}
 */
function testOf(field, text) {
  if (known[field].has(text)) return (story) => story[field] === text;
  const part = text.toLowerCase();
  return (story) => story[field].toLowerCase().includes(part);
}

/** Reads the controls. */
export function refresh() {
  const types = new Set(typeBoxes.filter((box) => box.checked).map((box) => box.value));
  tests = types.size < typeBoxes.length ? [(story) => types.has(story.type)] : [];
  for (const field of FIELDS) {
    const text = inputById(`filter-${field}`).value.trim();
    if (text) tests.push(testOf(field, text));
  }
  showsNoise = inputById("noise").checked;
}

export const isNarrowed = () => tests.length > 0;
export const hidesNoise = () => !showsNoise;

/** @param {Story} story */
export const matches = (story) => tests.every((test) => test(story));

/** @param {Story} story */
export const admits = (story) => (showsNoise || !story.isNoise) && matches(story);

/**
 * Offers the story's values as suggestions.
 * @param {Story} story
 */
export function learn(story) {
  for (const field of SUGGESTED) {
    const value = story[field];
    if (!value || known[field].has(value) || known[field].size >= MOST_SUGGESTIONS) continue;
    known[field].add(value);
    byId(`known-${field}`).append(new Option(value));
  }
}

/**
 * Shows one object alone.
 * @param {string} resource
 * @param {string} namespace
 * @param {string} name
 */
export function narrowTo(resource, namespace, name) {
  for (const [field, value] of Object.entries({ resource, namespace, name, writer: "" }))
    inputById(`filter-${field}`).value = value;
  byId("timeline").dispatchEvent(new Event("input"));
}
