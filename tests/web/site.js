// A simulated fabric and the programs that run on it, with the weft on PATH.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const PATIENCE_MS = 60_000;

/** Waits until `probe` gives something, and returns that. */
export async function until(probe, describe = () => `${probe}`) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const found = await probe();
    if (found) return found;
    assert.ok(Date.now() < deadline, `gave up waiting for ${describe()}`);
    await sleep(25);
  }
}

class Program {
  #output = "";

  constructor(words, options) {
    this.process = spawn("weft", words, options);
    this.exited = once(this.process, "exit");
    for (const stream of [this.process.stdout, this.process.stderr]) {
      stream.on("data", (text) => (this.#output += text));
    }
  }

  async printed(pattern) {
    const [text] = await until(
      () => pattern.exec(this.#output),
      () => `${pattern} in:\n${this.#output}`,
    );
    return text;
  }

  address() {
    return this.printed(/http:\/\/[\d.:]+\//);
  }

  async stop() {
    this.process.kill();
    const [status] = await this.exited;
    assert.equal(status, 0, this.#output);
  }
}

export class Site {
  #folder = mkdtempSync(join(tmpdir(), "weft-page-"));
  #options = {
    cwd: this.#folder,
    env: { ...process.env, WEFT_SIM_SOCKET: join(this.#folder, "sim.sock") },
  };
  #programs = [];

  /** `fabric` is a shape, or the text of a file. */
  async start(fabric) {
    const isText = fabric.includes("\n");
    if (isText) this.write("site.net", fabric);
    const socket = this.#options.env.WEFT_SIM_SOCKET;
    const words = ["sim", "serve", isText ? "site.net" : fabric, "--socket", socket];
    await this.#launch(words).printed(/ready/);
    await this.startManager();
  }

  write(file, text) {
    writeFileSync(join(this.#folder, file), text);
  }

  /** After a restart, it has the same address. */
  async startManager(...more) {
    const port = this.address ? new URL(this.address).port : "0";
    const often = ["--sweep", "1", "--counter-interval", "1"];
    const options = ["--state-dir", "state", "--http", port, ...often, ...more];
    this.manager = this.#launch(["sim", "exec", "--", "weft", "sm", ...options]);
    this.address = await this.manager.address();
    await this.manager.printed(/SUBNET UP/);
  }

  /** Starts a command of weft on a simulated node. */
  runOn(node, ...words) {
    return this.#launch(["sim", "exec", "--node", node, "--", "weft", ...words]);
  }

  #launch(words) {
    this.#programs.push(new Program(words, this.#options));
    return this.#programs.at(-1);
  }

  sim(...action) {
    execFileSync("weft", ["sim", "do", ...action], this.#options);
  }

  async ask(query) {
    return (await fetch(`${this.address}api/v1/${query}`)).json();
  }

  async guidOf(node) {
    return (await this.ask(`ports?node=${node}`)).nodes[0].guid;
  }

  /** Waits for more polls of the counters. The first of them may have begun already. */
  async polls(count) {
    const done = async () => (await this.ask("status")).counters_version;
    const goal = (await done()) + count;
    await until(async () => (await done()) >= goal);
  }

  async remove() {
    for (const program of this.#programs) program.process.kill("SIGKILL");
    await Promise.all(this.#programs.map(({ exited }) => exited));
    rmSync(this.#folder, { recursive: true });
  }
}
