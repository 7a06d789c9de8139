/** @import { FabricEvent, Status } from "./api.js" */
import { ask, messageOf } from "./api.js";
import { Fabric } from "./fabric.js";

const POLL_MS = 1000;
const PATIENCE_MS = 3000;
const EVENTS_SHOWN = 200;

/**
 * @typedef {object} Listener
 * @property {(fabric: Fabric) => void} onFabric
 * @property {() => void} onLoad The traffic of the last fabric has changed.
 * @property {(events: FabricEvent[]) => void} onEvents
 * @property {(status: Status) => void} onStatus
 * @property {(since: number, why: string) => void} onLost
 */

/**
 * Polls the status for ever. The polls go on while a large answer is on its way, because only they
 * tell a slow download from a manager that hangs.
 * @param {Listener} listener
 */
export async function follow(listener) {
  const mirror = new Mirror(listener);
  let heardAt = Date.now();
  /** @param {unknown} error */
  const lose = (error) => listener.onLost(heardAt / 1000, messageOf(error));
  /** @type {Promise<void> | undefined} */
  let update;
  for (;;) {
    // The request stays open, so that a slow manager is still heard.
    const alarm = setInterval(lose, PATIENCE_MS, "it is silent");
    try {
      const status = await ask("status");
      heardAt = Date.now();
      update ??= mirror
        .update(status)
        .catch(lose)
        .finally(() => (update = undefined));
    } catch (error) {
      lose(error);
    }
    clearInterval(alarm);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

/** Fetches whatever a status says has changed. */
class Mirror {
  /** @type {Fabric | undefined} */
  #fabric;
  /** @type {Status | undefined} */
  #last;

  /** @param {Listener} listener */
  constructor(listener) {
    this.listener = listener;
  }

  /** @param {Status} status */
  async update(status) {
    const last = status.started === this.#last?.started ? this.#last : undefined;
    if (!last || status.topology_version !== this.#fabric?.version) {
      const [topology, load] = await Promise.all([ask("topology"), ask("load")]);
      this.#fabric = new Fabric(topology);
      if (load.topology_version === this.#fabric.version) this.#fabric.setLoad(load);
      else status.counters_version = NaN; // the two raced; ask again next time
      this.listener.onFabric(this.#fabric);
    } else if (status.counters_version !== last.counters_version) {
      const load = await ask("load");
      if (load.topology_version === this.#fabric.version) this.#fabric.setLoad(load);
      this.listener.onLoad();
    }
    this.listener.onStatus(status);
    if (status.last_event !== last?.last_event) {
      this.listener.onEvents((await ask("events", { limit: `${EVENTS_SHOWN}` })).events);
    }
    this.#last = status;
  }
}
