// Addresses, Back, search and small screens.

import assert from "node:assert/strict";
import { pixelsOf } from "./browser.js";
import { SMALL_SITE } from "./small_site.js";
import { suite } from "./suite.js";

/** All that an address should bring back. */
async function viewOf({ page }) {
  return {
    selected: await page.locator("#details:visible h2").allTextContents(),
    hops: await page.locator(".hops:visible .lines").allTextContents(),
    ends: [await page.inputValue("#route-from"), await page.inputValue("#route-to")],
    tab: await page.locator("[role=tab][aria-selected=true]").getAttribute("id"),
    colour: await page.locator("#colours :checked").getAttribute("id"),
    panel: await page.isVisible("#panel"),
  };
}

async function sharesView({ site, open }) {
  const first = await open();
  const copy = async (...awaited) => {
    const second = await open(first.page.url());
    for (const selector of awaited)
      await second.page.waitForSelector(selector, { state: "attached" });
    assert.deepEqual(await viewOf(second), await viewOf(first));
    return second;
  };
  await first.press("3", "r");
  await first.enter("stage2");
  await first.enter("stage9");
  await first.click(".hops button", /^leaf0 port/);
  await first.see("#details h2", /^leaf0 port \d+ – spine/);
  await (await copy(".hops")).page.close();

  await first.press("p");
  const wall = await copy(".hops");
  assert.equal(await wall.page.isVisible("#panel"), false);
  await wall.page.close();

  // A slow cable makes its line easy to find.
  site.sim("degrade", await site.guidOf("leaf1"), "8", "1x");
  await first.press("Escape", "Escape", "1", "e", "0");
  await first.see("#legend li", /slow\s*1/);
  const line = await pixelsOf(first.page, "slow");
  await first.page.click("#map", { position: line[Math.floor(line.length / 5)] });
  await first.see("#details h2", /^2 cables of/);
  const parallel = await copy("#details .row");
  assert.equal(await parallel.page.locator("#details .row").count(), 2);
}

async function goesBack({ site, open }) {
  const { page, see, seeNo, click } = await open();
  site.sim("unlink", await site.guidOf("leaf1"), "8");
  await click("#findings button", "leaf1 port 8");
  await click("#details .link", "leaf1");
  await click("#details .row", "stage9");
  await see("#details h2", /^leaf1 port 3 – stage9/);
  await page.goBack();
  await see("#details h2", /^leaf1$/);
  await page.goBack();
  await see("#details h2", "leaf1 port 8");
  await page.goBack();
  await seeNo("#details");
  assert.equal(page.url(), site.address);
  await page.goForward();
  await see("#details h2", "leaf1 port 8");
}

async function findsPorts({ site, open }) {
  const { page, press, enter, see } = await open();
  const [storage] = (await site.ask("ports?node=storage")).nodes;
  const second = storage.ports.find(({ port }) => port === 2);
  assert.equal(second.lid, 10);
  const grouped = (guid, digits) =>
    guid
      .slice(2)
      .match(RegExp(`.{${digits}}`, "g"))
      .join(":");
  for (const [query, best] of [
    [second.guid, /^storage.*port 2/],
    [grouped(second.guid, 4), /^storage.*port 2/],
    [grouped(storage.guid, 2), /^storage/],
    ["10", /^storage.*port 2 · LID 10$/],
    ["MF0;leaf1:MQM8700/U1", /^leaf1/],
  ]) {
    await page.fill("#search", query);
    assert.match(await page.locator("#search-list li").first().textContent(), best, query);
  }

  await page.click("#route-tab");
  await page.focus("#route-from");
  await enter("10");
  await enter("stage2");
  await see(".hops li:first-child", /storage.*port 2.*to leaf1/);
  assert.equal(await page.inputValue("#route-from"), "storage mlx5_0 port 2");
  await page.fill("#route-to", "11");
  await press("Enter");
  await see("#route .problem", "no port has LID 11");
}

async function admitsAbsence({ site, open }) {
  const gone = "0x0002c903deadbeef";
  const { page, see, seeNo, click } = await open(`#at=${gone}:3&panel=off`);
  await see("#absent", `${gone} is not in this fabric`);
  await click("#absent button");
  await seeNo("#absent");
  assert.equal(page.url(), `${site.address}#panel=off`);

  await page.goto(`${site.address}#at=${await site.guidOf("leaf0")}:30`);
  await see("#absent", "leaf0 port 30 has no cable");
  await see("#details h2", /^leaf0$/);
  await page.goto(`${site.address}#from=stage2&to=${gone}&panel=off`);
  await see("#absent", gone);
}

async function fitsPhone({ site, open }) {
  const { page, see, click } = await open();
  await page.setViewportSize({ width: 390, height: 720 });
  const boxOf = (selector) => page.locator(selector).boundingBox();
  /** How many pixels of its height are on the screen, with nothing over them. */
  const shownOf = (selector) =>
    page.locator(selector).evaluate((element) => {
      const rows = Array.from({ length: innerHeight }, (_, y) => document.elementFromPoint(60, y));
      return rows.filter((top) => element.contains(top)).length;
    });
  site.sim("unlink", await site.guidOf("leaf1"), "8");
  await click("#findings button", "leaf1 port 8");
  await see("#details dt", "Port state");
  assert.ok((await shownOf("#details")) >= 280);
  await click("#findings-tab");
  assert.ok((await shownOf("#findings")) >= 280);

  await page.goto(`${site.address}#from=stage2&to=stage9&colour=load`);
  await see(".hops");
  const [map, legend] = [await boxOf("#map"), await boxOf("#legend")];
  assert.ok(legend.y >= map.y + map.height, "the legend is clear of the map");
  assert.ok(map.height >= 220);
  assert.ok((await pixelsOf(page, "focus", 1)).length > 100, "the route is in view");
  const overflows = (selector) =>
    page
      .locator(selector)
      .evaluate((e) => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight);
  for (const selector of ["html", "#legend"])
    assert.equal(await overflows(selector), false, selector);
}

suite("finding one's way", SMALL_SITE, {
  "an address brings back the route, the hop, the hidden panel and parallel cables": sharesView,
  "Back returns from a cable to its switch, and then to the finding": goesBack,
  "search knows port GUIDs, colons and second ports, and in Route a number is a LID": findsPorts,
  "a link to something that is gone says so": admitsAbsence,
  "at 390 by 720 the panel is readable, and the legend is clear of the route": fitsPhone,
});
