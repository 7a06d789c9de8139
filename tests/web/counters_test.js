// Load, errors and their history.

import assert from "node:assert/strict";
import { pixelsOf } from "./browser.js";
import { until } from "./site.js";
import { SMALL_SITE } from "./small_site.js";
import { suite } from "./suite.js";

const valueOf = (term) => `#details dt:text-is("${term}") + dd`;

/** Opens the panel of the cable of stage2, once its counters have been read. */
async function openCable({ site, open }) {
  const tab = await open(`#at=${await site.guidOf("stage2")}:1`);
  await tab.see(valueOf("PortXmitData"));
  await site.polls(1);
  return tab;
}

async function keepsSelection({ site, open }) {
  const { page, find, see } = await openCable({ site, open });
  const selected = () => page.evaluate(() => `${getSelection()}`);
  site.sim("traffic", "stage2 mlx5_0", "stage9 mlx5_0", "80Gb/s");

  const guid = find("#details code");
  await guid.dblclick();
  const text = await guid.textContent();
  assert.equal(await selected(), text);
  // A finding and new rows appear above the selection.
  site.sim("errors", await site.guidOf("leaf0"), "2", "symbol_error", "500");
  await see("#details .own", "500 symbol errors");
  await see(valueOf("SymbolErrorCounter"));
  assert.equal(await selected(), text);

  const counter = find(valueOf("PortRcvData"));
  await counter.evaluate((dd) =>
    getSelection().setBaseAndExtent(dd.firstChild, 0, dd.firstChild, dd.firstChild.length),
  );
  const before = await counter.textContent();
  await until(async () => (await counter.textContent()) !== before);
  const [shown, held] = await counter.evaluate((dd) => [dd.textContent, `${getSelection()}`]);
  assert.equal(held, shown, "a selected counter goes on counting");
}

async function keepsErrorsVisible({ site, open }) {
  const { page, press, see, click } = await openCable({ site, open });
  site.sim("errors", "stage2 mlx5_0", "1", "symbol_error", "500");
  await see(valueOf("Errors"), /^500 errors lately0 a minute now$/);
  await see("#findings", "500 symbol errors");

  await click("#details .link", "stage2");
  await see("#details h2", /^stage2/);
  await see(valueOf("SymbolErrorCounter"), /^500$/);
  await see(valueOf("Errors"), "500 errors lately");
  await see("#details .row", "500 errors lately");

  await press("Escape", "3", "0");
  await see("#legend li", /lately\s*1$/);
  assert.ok((await pixelsOf(page, "drained")).length > 9);
}

async function chartsHistory({ site, open }) {
  const { page, see } = await openCable({ site, open });
  /** The height of each line of a chart, from 0 to 1. */
  const heightsOf = (chart) =>
    page.locator(`${chart} path`).evaluateAll((all) => all.map((path) => path.getBBox().height));
  await see(".history .errors", /^0 errors$/);
  assert.deepEqual(await heightsOf(".errors"), [0]);

  site.sim("traffic", "stage2 mlx5_0", "stage9 mlx5_0", "120Gb/s");
  site.sim("errors", "stage2 mlx5_0", "1", "symbol_error", "7");
  await until(async () => (await heightsOf(".load"))[1] > 0.5);
  site.sim("traffic", "stop");
  await see(".end:last-child dd .state", /^(0|<1)%$/);
  await see(".history .errors", /^7 errors$/);
  await see(".history .load", /From leaf0, at most (0|<1)%From stage2 mlx5_0, at most \d{2,3}%/);
  const [fromLeaf, fromHost] = await heightsOf(".load");
  assert.ok(fromLeaf < 0.01 && fromHost > 0.5, "the load is over, and still shown");
  assert.deepEqual(await heightsOf(".errors"), [1]);
}

async function coloursByLoad({ site, open }) {
  const { page, see } = await open("#colour=load");
  assert.deepEqual(await pixelsOf(page, "heat3"), []);
  // Each flow stays on its leaf, so it loads two cables of 200 Gb/s, to the middle of a level.
  const flows = [
    [1, 2, 25, "under 25%"],
    [3, 4, 75, "25–50%"],
    [5, 6, 125, "50–75%"],
    [7, 8, 165, "75–90%"],
    [9, 10, 200, "over 90%"],
  ];
  for (const [from, to, gbps] of flows) {
    site.sim("traffic", `stage${from} mlx5_0`, `stage${to} mlx5_0`, `${gbps}Gb/s`);
  }
  for (const [level, [from, to, , label]] of flows.entries()) {
    // Management traffic may put more cables under 25%.
    await see("#legend li", RegExp(`^${label}${level === 0 ? "\\d+" : "2"}$`));
    if (level === 0) continue;
    await until(async () => {
      const [position] = (await pixelsOf(page, `heat${level + 1}`)).slice(-1);
      if (position) await page.hover("#map", { position });
      const tip = position && (await page.textContent("#tip"));
      return [from, to].some((host) => tip === `stage${host} mlx5_0`);
    });
  }
  site.sim("traffic", "stop");
  await see("#legend", /25–50%50–75%75–90%over 90%down$/);
  assert.deepEqual(await pixelsOf(page, "heat5"), []);
}

suite("the counters", SMALL_SITE, {
  "selected text in a cable's panel outlasts the polls": keepsSelection,
  "errors stay visible while their finding is open, in the host's panel too": keepsErrorsVisible,
  "a cable's panel charts its recent load and errors": chartsHistory,
  "traffic colours each cable by its load": coloursByLoad,
});
