import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** Starts the browser that CHROMIUM names, or else the chromium on PATH. */
export function launch() {
  const find = ["-c", 'command -v "${CHROMIUM:-chromium}"'];
  const executablePath = execFileSync("sh", find, { encoding: "utf8" }).trim();
  const chromiumSandbox = process.getuid() !== 0; // as root, it only starts without
  return chromium.launch({
    executablePath,
    chromiumSandbox,
    args: ["--disable-gpu", "--disable-quic"],
  });
}

/** Waits until the map has a fabric, and has finished drawing it. */
export function drawn(page) {
  // Playwright's own waits either poll too slowly to time with, or break the page's policy.
  return page.evaluate(async () => {
    const deadline = performance.now() + 60_000;
    while (!document.querySelector("main:has(#legend b) #map[aria-busy=false]")) {
      if (performance.now() > deadline) throw new Error("the map was never drawn");
      await new Promise(requestAnimationFrame);
    }
  });
}

/** The pixels of a layer of the map (0 the fabric, 1 what lies over it) in a colour of the theme. */
export async function pixelsOf(page, colour, layer = 0) {
  await drawn(page);
  return page
    .locator("canvas")
    .nth(layer)
    .evaluate((canvas, name) => {
      const hex = getComputedStyle(canvas).getPropertyValue(`--${name}`);
      const wanted = hex.match(/\w\w/g).map((pair) => parseInt(pair, 16));
      const { data, width } = canvas
        .getContext("2d")
        .getImageData(0, 0, canvas.width, canvas.height);
      const pixels = [];
      for (let i = 0; i < data.length; i += 4) {
        if (data[i + 3] > 200 && wanted.every((value, c) => Math.abs(data[i + c] - value) < 8)) {
          pixels.push({ x: (i / 4) % width, y: Math.floor(i / 4 / width) });
        }
      }
      return pixels;
    }, colour);
}
