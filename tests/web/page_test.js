// The map, its keys and its lists, on a fat tree.

import assert from "node:assert/strict";
import { pixelsOf } from "./browser.js";
import { until } from "./site.js";
import { suite } from "./suite.js";

const span = (pixels, axis) => {
  const values = pixels.map((pixel) => pixel[axis]).sort((a, b) => a - b);
  return values.at(-1) - values[0];
};

async function loads({ open }) {
  const { page, response, see } = await open();
  assert.match(response.headers()["content-security-policy"], /default-src/);
  await see("#health", "Healthy");
  await see("#census", "48 hosts");
  assert.ok((await pixelsOf(page, "switch")).length > 1000);
  assert.ok((await pixelsOf(page, "up")).length > 48 * 9);
  assert.deepEqual(await pixelsOf(page, "down"), []);
}

async function searches({ open }) {
  const { page, press, see } = await open();
  await press("/");
  await page.keyboard.insertText("LEAF1");
  assert.deepEqual(await page.locator("[role=option] .name").allTextContents(), [
    "leaf1",
    "leaf10",
    "leaf11",
  ]);
  await press("ArrowDown", "Enter");
  await see("#details h2", /^leaf10$/);
  await see("#details .row", "node40 mlx5_0");
  assert.ok((await pixelsOf(page, "focus", 1)).length > 100);
  await press("ArrowRight");
  await see("#details h2", /^leaf11$/);
  await press("ArrowUp");
  await see("#details h2", /^spine11$/);
  await page.reload();
  await see("#details h2", /^spine11$/);
  await press("Escape");
  assert.deepEqual(await pixelsOf(page, "focus", 1), []);
}

async function zooms({ open }) {
  const { page, press } = await open();
  const hosts = async () => span(await pixelsOf(page, "up"), "x");
  await press("0");
  const whole = await hosts();
  await page.mouse.move(300, 300);
  await page.mouse.wheel(0, 100);
  await page.evaluate(() => new Promise(requestAnimationFrame));
  const smaller = await hosts();
  assert.ok(smaller < whole * 0.9);
  const [start] = await pixelsOf(page, "up");
  await page.mouse.down();
  await page.mouse.move(330, 280);
  await page.mouse.up();
  assert.deepEqual((await pixelsOf(page, "up"))[0], { x: start.x + 30, y: start.y - 20 });
  await press("0");
  assert.equal(await hosts(), whole);
}

async function tracesRoute({ site, open }) {
  const { page, press, enter, see } = await open();
  await press("r");
  await enter("node1");
  await enter("node47");
  await see(".verdict", "They can talk, over 6 cables");
  const hops = await page.locator(".hops .lines > :first-child").allTextContents();
  assert.match(hops.join(), /^node1 .*,leaf0 .*,spine.*,core.*,spine.*,leaf11 /);
  const [line, hosts] = [await pixelsOf(page, "focus", 1), await pixelsOf(page, "up")];
  assert.ok(span(line, "x") > span(hosts, "x") * 0.9, "from the first leaf to the last");

  const [, core, port] = /^(\S+) port (\d+)/.exec(hops[3]);
  site.sim("unlink", core, port);
  await page.locator(".hops", { hasText: hops[3] }).waitFor({ state: "detached" });
  await see(".verdict", "They can talk");
  site.sim("relink", core, port);
  await see("#health", "Healthy");

  await page.fill("#route-to", "nobody");
  await press("Enter");
  await see("#route .problem", "nobody");
}

async function listsPartitions({ site, open }) {
  site.write("partitions.conf", "Default=0x7fff : ALL=full;\nbulk=0x0002, sl=2 : ALL=full;\n");
  await site.manager.stop();
  await site.startManager("-P", "partitions.conf");
  const { page, see } = await open("#from=node1&to=node47");
  await see("#route dt", "Also share");
  const facts = await page.textContent("#route .facts");
  assert.match(facts, /Default 0x7fff/);
  assert.match(facts, /bulk 0x0002/);
}

async function showsPulledCable({ site, open }) {
  const { page, press, see } = await open();
  site.sim("unlink", "leaf5", "6");
  await see("#legend li", /down\s*1/);
  const red = await pixelsOf(page, "down");
  assert.ok(span(red, "y") > 40, "a line from a leaf to a spine");
  await page.click("#map", { position: red[Math.floor(red.length / 5)] });
  await see("#details h2", "leaf5 port 6");
  await see("#details .state", "down");
  for (const [key, list] of [
    ["f", "#findings"],
    ["e", "#events"],
  ]) {
    await press("Escape", key);
    await page.locator(`${list} button`, { hasText: "leaf5 port 6" }).first().press("Enter");
    await see("#details h2", "leaf5 port 6");
  }
  await press("Escape", "0");
  site.sim("relink", "leaf5", "6");
  await see("#legend li", /^down$/);
  assert.deepEqual(await pixelsOf(page, "down"), []);
}

async function showsErrors({ site, open }) {
  const { page, press, see } = await open();
  await press("3");
  assert.deepEqual(await pixelsOf(page, "heat5"), []);
  const raise = setInterval(() => site.sim("errors", "leaf2", "5", "symbol_error", "500"), 400);
  try {
    await see("#legend li", /over 100\s*1$/);
    const position = await until(async () => {
      const hot = await pixelsOf(page, "heat5");
      return hot[Math.floor(hot.length / 5)];
    });
    await page.click("#map", { position });
  } finally {
    clearInterval(raise);
  }
  await see("#details h2", "leaf2 port 5");
  await see("#details dt", "SymbolErrorCounter");
}

async function keepsNamesInert({ site, open }) {
  const { page, press, enter, see } = await open();
  const markup = `"'><img src=x onerror=alert(1)><script>alert(2)</script>`;
  site.sim("rename", "leaf7", `${markup}\u001b[2J\n`);
  site.sim("unlink", "leaf7", "5");
  const shown = /<img src=x onerror=alert\(1\)><script>alert\(2\)<\/script>/;
  await press("f");
  await see("#findings", shown);
  await press("e");
  await see("#events", shown);
  await press("/");
  await page.keyboard.insertText("<img");
  await see("[role=option]", shown);
  await press("Enter");
  await see("#details h2", shown);
  const lit = await pixelsOf(page, "focus", 1);
  await page.hover("#map", { position: lit[Math.floor(lit.length / 2)] });
  await see("#tip", shown);
  await press("r");
  await enter("node28");
  await enter("node1");
  await see(".hops", shown);
  assert.equal(await page.locator("body script, img:not(h1 img)").count(), 0);
}

async function changesTheme({ open }) {
  const { page, press } = await open();
  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await ground();
  await press("t");
  assert.notEqual(await ground(), dark);
  assert.ok((await pixelsOf(page, "up")).length > 48 * 9, "the map is in the new colours");
  await press("t");
  assert.equal(await ground(), dark);
}

async function admitsLostContact({ open }) {
  const { page, see } = await open();
  await page.context().setOffline(true);
  await see("#health", "No contact");
  await see("#banner", "No answer from the manager");
  await page.context().setOffline(false);
  await page.locator("#banner").waitFor({ state: "hidden" });
}

suite("the page", "fat-tree:radix=8,pods=3", {
  "loads, and draws a healthy fabric": loads,
  "finds a switch, walks to its neighbours and keeps the place in its address": searches,
  "zooms and pans": zooms,
  "traces a route, and follows it when it moves": tracesRoute,
  "lists every partition that the ends of a route share": listsPartitions,
  "turns a pulled cable red, and leads there from its finding and event": showsPulledCable,
  "colours a cable by its errors": showsErrors,
  "shows a hostile description as text": keepsNamesInert,
  "is light or dark": changesTheme,
  "says when the manager is out of reach": admitsLostContact,
});
