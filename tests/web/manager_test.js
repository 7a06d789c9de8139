// What the page says when its manager restarts, hangs, is cut off or is not the master.

import assert from "node:assert/strict";
import { pixelsOf } from "./browser.js";
import { SMALL_SITE } from "./small_site.js";
import { suite } from "./suite.js";

async function outlastsRestart({ site, open }) {
  const { page, see, seeNo } = await open("#from=stage2&to=stage9");
  await see(".verdict", "They can talk");
  await site.manager.stop();
  await see("#health", "No contact");
  // A large fabric has no routes for a while. This one needs help to stay in that state.
  const json = { error: "the manager has not brought the fabric up yet; see 'weft status'" };
  let [hasRoutes, refused] = [false, 0];
  await page.route("**/explain?*", (request) => {
    if (hasRoutes) return request.fallback();
    refused++;
    return request.fulfill({ status: 503, json });
  });
  await site.startManager();
  await see("#health", "Healthy");
  await see("#route-answer", "Waiting for the manager's routes");
  await site.polls(2);
  assert.ok(refused > 0);
  hasRoutes = true;
  await see(".verdict", "They can talk, over 4 cables");
  await seeNo("#route .problem");
  assert.ok((await pixelsOf(page, "focus", 1)).length > 100);
}

async function showsOwnCable({ site, open }) {
  const { page, see, seeNo } = await open("#panel=off");
  const colourOf = (selector, property) =>
    page.locator(selector).evaluate((element, name) => getComputedStyle(element)[name], property);
  const red = await colourOf("#legend li:last-child .dot", "backgroundColor");
  site.sim("unlink", "stage1 mlx5_0");
  for (const reload of [false, true]) {
    if (reload) await page.reload();
    await see("#banner", "own link is down. Check its cable.");
    await see("#health", "1 error");
    assert.equal(await colourOf("#health .dot", "backgroundColor"), red);
    assert.equal(await colourOf("#banner", "borderTopColor"), red);
    assert.equal(await page.isVisible("#panel"), false);
  }
  site.sim("relink", "stage1 mlx5_0");
  await see("#census", "4 switches");
  await seeNo("#banner");
}

async function noticesHang({ site, open }) {
  const { page, see, seeNo } = await open();
  await see("#health", "Healthy");
  const start = Date.now();
  site.manager.process.kill("SIGSTOP");
  await see(".stale #health", "No contact");
  // It takes 4 s. The margin is for a busy machine; a request only times out after 30 s.
  assert.ok(Date.now() - start < 15_000);
  await see("#banner", "No answer from the manager since");
  assert.match(await page.title(), /No contact/);
  site.manager.process.kill("SIGCONT");
  await seeNo(".stale");
  await seeNo("#banner");
}

const showsMapOf =
  (role, ...command) =>
  async ({ site, open }) => {
    const program = site.runOn("stage12 mlx5_0", ...command, "--state-dir", "other", "--http", "0");
    const { page, see } = await open(`${await program.address()}#from=stage2&to=stage9`);
    await see("#census", `${role} · 4 switches`);
    await see(".verdict", "They can talk, over 4 cables");
    assert.doesNotMatch(await page.textContent("#route-answer"), /null/);
    assert.equal(await page.isVisible("#banner"), false);
  };

suite("the manager", SMALL_SITE, {
  "an open route returns after a restart": outlastsRestart,
  "the loss of its own cable is a red error, with the panel off": showsOwnCable,
  "the map is stale within seconds of SIGSTOP": noticesHang,
  "a standby shows the map and routes": showsMapOf("Standby", "sm"),
  "a monitor shows the map and routes": showsMapOf("Watching", "monitor"),
});
