/** @import { FabricEvent, Status } from "./api.js" */
import { ask } from "./api.js";
import { Fabric } from "./fabric.js";

const POLL_MS = 1000;
const EVENTS_SHOWN = 200;

/**
 * @typedef {object} Listener
 * @property {(fabric: Fabric) => void} onFabric
 * @property {() => void} onLoad The traffic of the last fabric has changed.
 * @property {(events: FabricEvent[]) => void} onEvents
 * @property {(status: Status) => void} onStatus
 * @property {(error: unknown) => void} onLost
 */

/**
 * Polls the status for ever, and fetches whatever it says has changed.
 * @param {Listener} listener
 */
export async function follow(listener) {
  /** @type {Fabric | undefined} */
  let fabric;
  /** @type {Status | undefined} */
  let last;
  for (;;) {
    try {
      const status = await ask("status");
      if (status.started !== last?.started) last = undefined;
      if (!fabric || !last || status.topology_version !== fabric.version) {
        const [topology, load] = await Promise.all([ask("topology"), ask("load")]);
        fabric = new Fabric(topology);
        if (load.topology_version === fabric.version) fabric.setLoad(load);
        else status.counters_version = NaN; // the two raced; ask again next time
        listener.onFabric(fabric);
      } else if (status.counters_version !== last.counters_version) {
        const load = await ask("load");
        if (load.topology_version === fabric.version) fabric.setLoad(load);
        listener.onLoad();
      }
      listener.onStatus(status);
      if (status.last_event !== last?.last_event) {
        listener.onEvents((await ask("events", { limit: `${EVENTS_SHOWN}` })).events);
      }
      last = status;
    } catch (error) {
      listener.onLost(error);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
