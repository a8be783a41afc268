// Gathers hops, which come in no firm order, into a story for each event. Its memory is bounded.

export const STAGES = [
  { hop: "received", name: "write", meaning: "The request arrives" },
  { hop: "submitted", name: "registry", meaning: "Checked, and handed to the store" },
  { hop: "committed", name: "store", meaning: "Durable, at a revision" },
  { hop: "cached", name: "watch cache", meaning: "Applied to the watch cache" },
  { hop: "written", name: "watch", meaning: "Written to a watcher's connection" },
  { hop: "reflector", name: "reflector", meaning: "Received and decoded" },
  { hop: "fifo", name: "FIFO", meaning: "Through the delta FIFO, and in the indexer" },
  { hop: "handler", name: "handler", meaning: "The handler is called" },
];
export const CACHE = 3;
export const WATCH = 4;

const STAGE_OF_HOP = new Map(STAGES.map(({ hop }, stage) => [hop, stage]));
const NOISY = new Set(["leases.coordination.k8s.io", "events", "events.events.k8s.io"]);
const GENERATION_SIZE = 4096;
const MOST_DELIVERIES = 12;
const MOST_SAMPLES = 500;

/**
 * The latest times that each stage took.
 * @type {number[][]}
 */
const samples = STAGES.map(() => []);
const sampleCounts = STAGES.map(() => 0);

// When `recent` is full it replaces `older`, whose stories then get no more hops.
/** @type {Map<string, Story>} */
let recent = new Map();
let older = recent;

/** @param {number} stage @param {number} from @param {number} to */
function measure(stage, from, to) {
  if (from && to) samples[stage][sampleCounts[stage]++ % MOST_SAMPLES] = to - from;
}

/** @param {number} stage */
export function timesOf(stage) {
  const sorted = Float64Array.from(samples[stage]).sort();
  if (sorted.length === 0) return null;
  return { median: sorted[sorted.length >> 1], p99: sorted[Math.floor(sorted.length * 0.99)] };
}

/**
 * When it was first seen, and where it has got to.
 * @param {Story} story
 */
export function spanOf(story) {
  const from = story.times.find(Boolean) ?? 0;
  return { from, length: Math.max(...story.times, story.lastDelivery) - from };
}

/** @param {Hop} hop @returns {Story} */
function storyOf({ revision, namespace, name }) {
  const key = `${revision} ${namespace}/${name}`;
  const known = recent.get(key) ?? older.get(key);
  if (known) return known;
  if (recent.size >= GENERATION_SIZE) [older, recent] = [recent, new Map()];
  const story = {
    revision,
    namespace,
    name,
    type: "",
    resource: "",
    writer: "",
    request: undefined,
    changes: [],
    omitted: 0,
    isNoise: false,
    times: STAGES.map(() => 0),
    deliveries: [],
    deliveryCount: 0,
    lastDelivery: 0,
  };
  recent.set(key, story);
  return story;
}

/** @param {Story} story */
const isHeartbeat = ({ resource, changes }) =>
  resource === "nodes" &&
  changes.length > 0 &&
  changes.every(({ path }) => path.endsWith(".lastHeartbeatTime"));

/** @param {Story} story @param {Hop} hop */
function describe(story, hop) {
  story.type = hop.type ?? "";
  story.resource = hop.resource ?? "";
  story.changes = hop.changes ?? [];
  story.omitted = hop.omitted ?? 0;
  story.writer ||= hop.manager ?? "";
  story.isNoise = NOISY.has(story.resource) || isHeartbeat(story);
}

/** @param {Story} story @param {Hop} hop */
function deliver(story, hop) {
  if (story.deliveryCount++ < MOST_DELIVERIES)
    story.deliveries.push({ agent: hop.agent ?? "", at: hop.at });
  story.lastDelivery = Math.max(story.lastDelivery, hop.at);
  measure(WATCH, story.times[CACHE], hop.at);
}

/** Revisions may repeat in a new trace. */
export function restart() {
  older = recent = new Map();
}

/**
 * Returns the story if this is the hop that says what happened.
 * @param {Hop} hop
 */
export function gather(hop) {
  const stage = STAGE_OF_HOP.get(hop.hop);
  if (stage === undefined) return null;
  const story = storyOf(hop);
  const { times } = story;
  if (stage === WATCH && !hop.own) {
    deliver(story, hop);
    return null;
  }
  if (times[stage]) return null;
  times[stage] = hop.at;
  measure(stage, times[stage - 1], hop.at);
  measure(stage + 1, hop.at, times[stage + 1]);

  if (stage < CACHE && hop.user) {
    story.request = hop;
    story.writer = hop.manager || hop.user;
  }
  if (stage !== CACHE) return null;
  describe(story, hop);
  return story;
}
