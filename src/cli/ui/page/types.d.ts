// What the command sends, and what the page makes of it. Only the type checker reads this file.

interface Change {
  step: "added" | "changed" | "removed" | "reordered";
  path: string;
  before?: string;
  after?: string;
  masked?: boolean;
}

/** A line of the feed. "started" and "dropped" name no object. Times are Unix microseconds. */
interface Hop {
  hop: string;
  at: number;
  revision: number;
  namespace: string;
  name: string;
  type?: string;
  resource?: string;
  verb?: string;
  subresource?: string;
  user?: string;
  agent?: string;
  manager?: string;
  own?: boolean;
  count?: number;
  changes?: Change[];
  omitted?: number;
}

/** All that is known of one event. */
interface Story {
  revision: number;
  namespace: string;
  name: string;
  type: string;
  resource: string;
  writer: string;
  request?: Hop;
  changes: Change[];
  omitted: number;
  isNoise: boolean;
  /** By stage; 0 for one that it has not passed. At the watch it is this command's own. */
  times: number[];
  /** To other watchers: the first few, how many in all, and when the last was. */
  deliveries: { agent: string; at: number }[];
  deliveryCount: number;
  lastDelivery: number;
}

interface Interest {
  resource: string;
  namespace: string;
  name: string;
  labelSelector: string;
  fieldSelector: string;
  user: string;
  agent: string;
  own: boolean;
}

interface Watcher extends Interest {
  id: number;
  state: string;
  sent: number;
  behindEvents: number;
  behindMicroseconds: number;
  behindIsLowerBound: boolean;
}

interface Repeater extends Interest {
  habit: string;
  requests: number;
  intervalMilliseconds: number;
}

interface Watchers {
  revision: number;
  behind: number;
  watcherCount: number;
  watchers: Watcher[];
  repeaterCount: number;
  repeaters: Repeater[];
}

/** A node, or with an empty name the pods that have none. */
interface Place {
  name: string;
  state: string;
  counts: Record<string, number>;
  pods: { name: string; namespace: string; owner: string; state: string }[];
}

interface Placement {
  named: boolean;
  places: Place[];
}

interface Status {
  server?: string;
  showsSecrets?: boolean;
  failure?: string;
}

interface Batch {
  lines: Hop[];
  line: number;
  edition: number;
  missed: number;
  end: number;
  status?: Status;
  watchers?: Watchers;
  placement?: Placement;
}
