// node tests/web/timing.js ADDRESS: times the page of a running manager, without a graphics card.

import { drawn, launch } from "./browser.js";

const browser = await launch();
const page = await browser.newPage({
  viewport: { width: 1600, height: 900 },
  reducedMotion: "reduce",
});

/** From the action until its last frame has been shown. */
async function time(what, action) {
  const start = performance.now();
  await action();
  await drawn(page);
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  console.log(`${what}: ${Math.round(performance.now() - start)} ms`);
}

await time("load and draw", () => page.goto(process.argv[2]));
console.log(await page.textContent("#census"));
await time("colour by load", () => page.keyboard.press("2"));
await time("colour by state", () => page.keyboard.press("1"));
for (const step of [1, 2, 3, 4]) await time(`zoom in ${step}`, () => page.keyboard.press("+"));
await page.mouse.move(400, 400);
await page.mouse.down();
await time("drag for 30 frames", () => page.mouse.move(700, 500, { steps: 30 }));
await page.mouse.up();
await time("search", () => page.fill("#search", "node1"));
await time("go to the match", () => page.keyboard.press("Enter"));
await browser.close();
