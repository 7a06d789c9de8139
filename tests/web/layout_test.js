import assert from "node:assert/strict";
import { test } from "node:test";
import { Fabric, shortName } from "../../src/weft/web/page/fabric.js";
import { search } from "../../src/weft/web/page/search.js";
import { CELL, contains, pointOn } from "../../src/weft/web/page/layout/geometry.js";
import { Scene } from "../../src/weft/web/page/layout/scene.js";
import { findTiers } from "../../src/weft/web/page/layout/tiers.js";
import { Colouring, MODES } from "../../src/weft/web/page/map/colouring.js";
import { Builder, dragonfly, fatTree, jumble, range, torus } from "./fabrics.js";

const sceneOf = (builder, aspect = 1.5) => new Scene(new Fabric(builder), aspect);
const boxOf = (scene, node) => scene.plan.boxes[scene.graph.vertexOf[node]];
const distinct = (values) => new Set(values).size;

function tiersOf({ graph }, nodes) {
  const tiers = findTiers(graph);
  return [...new Set(nodes.map((node) => tiers[graph.vertexOf[node]]))];
}

/** Nothing overlaps, and every cable is drawn from its one end to its other. */
function assertSound(scene, what) {
  const { fabric, plan, cells, bounds } = scene;
  const things = [...plan.boxes, ...cells.map((cell) => ({ ...cell, w: CELL, h: CELL }))];
  things.sort((a, b) => a.x - b.x);
  const widest = Math.max(...things.map(({ w }) => w));
  things.forEach((a, i) => {
    assert.ok(contains(bounds, a), `${what}: out of bounds`);
    for (let j = i + 1; things[j]?.x < a.x + widest; j++) {
      const b = things[j];
      const room = Math.max(b.x - a.x - (a.w + b.w) / 2, Math.abs(b.y - a.y) - (a.h + b.h) / 2);
      assert.ok(room > -1e-6, `${what}: an overlap`);
    }
  });
  fabric.links.forEach(({ a, b }, link) => {
    if (fabric.nodes[b].type === "aggregation" || scene.cellOfLink[link] >= 0) return;
    const tips = scene
      .strandsOf(link)
      .flatMap(({ curve }) => [pointOn(curve, 0), pointOn(curve, 1)]);
    for (const { x, y, h } of [boxOf(scene, a), boxOf(scene, b)]) {
      const reached = tips.some((tip) => Math.hypot(tip.x - x, tip.y - y) <= h / 2 + 1e-6);
      assert.ok(reached, `${what}: link ${link} misses an end`);
    }
  });
}

test("a damaged fat tree keeps its tiers and pods", () => {
  for (const [pods, half] of [
    [2, 4],
    [6, 8],
    [16, 8],
  ]) {
    const builder = new Builder(pods);
    const tiers = fatTree(builder, pods, half);
    builder.damage(pods > 2 ? 0.05 : 0);
    const scene = sceneOf(builder);
    assert.deepEqual(
      tiers.map((nodes) => tiersOf(scene, nodes)),
      [[0], [1], [2]],
    );
    assert.equal(scene.plan.cards.length, pods);
    assertSound(scene, `${pods} pods`);
  }
});

test("a leaf without hosts is a leaf, and a spine with a host is a spine", () => {
  const builder = new Builder();
  const leaves = [...builder.switches(6, 16), ...builder.switches(2)];
  const spines = [...builder.switches(3), ...builder.switches(1, 2)];
  builder.mesh(leaves, spines);
  const scene = sceneOf(builder);
  assert.deepEqual([tiersOf(scene, leaves), tiersOf(scene, spines)], [[0], [1]]);
});

test("a torus is a grid of its own sides, with cables missing too", () => {
  for (const sides of [
    [8, 5],
    [4, 4, 4],
    [6, 5, 3],
    [3, 3],
  ]) {
    for (const seed of range(5)) {
      const builder = new Builder(seed + 1);
      torus(builder, sides);
      if (sides[0] > 4) builder.damage(seed / 200);
      const scene = sceneOf(builder);
      const { shape, boxes, cards } = scene.plan;
      const what = `${sides} with seed ${seed}`;
      assert.equal(shape, "lattice", what);
      const sheet = boxes.filter((box) => cards.length === 0 || contains(cards[0], box));
      const found = [distinct(sheet.map(({ x }) => x)), distinct(sheet.map(({ y }) => y))];
      assert.deepEqual(found, sides.slice(0, 2), what);
      assertSound(scene, what);
    }
  }
});

test("each group of a dragonfly has a card of its own", () => {
  const builder = new Builder();
  const groups = dragonfly(builder, 17, 8);
  builder.damage(0.03);
  const scene = sceneOf(builder);
  assert.equal(scene.plan.cards.length, groups.length);
  for (const group of groups) {
    assert.ok(
      scene.plan.cards.some((card) => group.every((node) => contains(card, boxOf(scene, node)))),
    );
  }
  assertSound(scene, "dragonfly");
});

test("any cabling gets a sound map, on which each switch can be picked", () => {
  for (const seed of range(80)) {
    const builder = new Builder(seed + 1);
    jumble(builder);
    const scene = sceneOf(builder, 1.1 + builder.random() * 1.5);
    assertSound(scene, `seed ${seed}`);
    for (const node of scene.graph.nodes) {
      assert.deepEqual(scene.pick(boxOf(scene, node), 0.1, () => false).nodes, [node]);
    }
  }
});

test("a pulled cable moves nothing, and colours its strands in every mode", () => {
  const builder = new Builder();
  fatTree(builder, 16, 8);
  const scene = sceneOf(builder);
  const pulled = builder.links.length - 1;
  builder.links[pulled][6] = "down";
  assert.deepEqual(sceneOf(builder).plan, scene.plan);
  assert.ok(scene.adopt(new Fabric(builder)));
  for (const mode of Object.values(MODES)) {
    assert.deepEqual(new Colouring(scene, mode).strands.at(-1), scene.strandsOf(pulled));
  }
  builder.links[pulled][2] = 0;
  assert.ok(!scene.adopt(new Fabric(builder)));
});

test("load and errors fall on the levels that the legend names", () => {
  const label = (mode, traffic) => MODES[mode].levels[MODES[mode].levelOf({}, traffic)].label;
  const loads = [0, 0.1, 0.25, 0.6, 0.89, 1].map((received) =>
    label("load", { sent: 0, received }),
  );
  assert.deepEqual(loads, ["idle", "under 25%", "25–50%", "50–75%", "75–90%", "over 90%"]);
  assert.equal(label("errors", { errors: 0, recentErrors: 500 }), "lately");
  const errors = [0, 0.5, 1, 99, 1e6].map((rate) =>
    label("errors", { errors: rate, recentErrors: 0 }),
  );
  assert.deepEqual(errors, ["none", "under 1 a minute", "1–10", "10–100", "over 100"]);
});

test("search puts the closest name first, and knows GUIDs and LIDs", () => {
  const builder = new Builder();
  ["node10 mlx5_0", "gpunode1", "node1 mlx5_1", "Node1 mlx5_0"].forEach((name) =>
    builder.node("host", name),
  );
  builder.nodes[2][5].push([2, "0x0002c90300a1b2c3", 16, 2]);
  const fabric = new Fabric(builder);
  const found = (query) => search(fabric, query).map(({ node }) => node);
  assert.deepEqual(found(" NODE1 "), [3, 2, 0, 1]);
  assert.deepEqual(found("mlx5_1 node"), [2]);
  assert.deepEqual(found("0xabc00001"), [1]);
  assert.deepEqual(found("lid 4"), [3]);
  assert.deepEqual(["15", "16", "0x13", "20"].map(found), [[], [2], [2], []], "an LMC of 2");
  assert.deepEqual(found("fe80::2:c903:a1:b2c3"), [2]);
  assert.deepEqual(found(".*"), []);
});

test("a managed switch is labelled with the name that its site gave it", () => {
  const names = [
    "MF0;leaf3:MQM8700/U1",
    "MF0;big:MCS8500/L19/U1",
    "MF0;big:MCS8500/L19/U2",
    "a:b/U1",
  ];
  assert.deepEqual(names.map(shortName), ["leaf3", "big/L19", "big/L19/U2", "a:b/U1"]);
});
