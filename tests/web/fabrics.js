// Topologies as the API gives them. Names and order are shuffled, so only the cabling tells.

export function seeded(seed) {
  let state = (seed * 7919) % 2147483647;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

export const range = (count) => [...Array(count).keys()];

export class Builder {
  nodes = [];
  links = [];
  #ports = [];

  constructor(seed = 1) {
    this.random = seeded(seed);
  }

  node(type, name = `${type}-${Math.floor(this.random() * 1e6)}`) {
    const guid = `0x${(this.nodes.length + 0xabc00000).toString(16).padStart(16, "0")}`;
    this.#ports.push(0);
    const lid = this.nodes.length + 1;
    const endport = [type === "switch" ? 0 : 1, guid, lid, 0];
    return this.nodes.push([guid, name, type, lid, "up", [endport]]) - 1;
  }

  cable(a, b) {
    return this.links.push([a, ++this.#ports[a], b, ++this.#ports[b], "4xHDR", 200, "up"]) - 1;
  }

  switches(count, hosts = 0) {
    return range(count).map(() => {
      const node = this.node("switch");
      range(hosts).forEach(() => this.cable(node, this.node("host")));
      return node;
    });
  }

  mesh(these, those) {
    for (const a of these) for (const b of those) this.cable(a, b);
  }

  /** Takes away that share of the cables between switches. */
  damage(share) {
    const kept = (link) => this.nodes[link[2]][2] !== "switch" || this.random() >= share;
    this.links = this.links.filter(kept);
  }
}

export function fatTree(builder, pods, half) {
  const planes = range(half).map(() => builder.switches(half));
  const tiers = [[], [], planes.flat()];
  for (let pod = 0; pod < pods; pod++) {
    const [leaves, spines] = [builder.switches(half, half), builder.switches(half)];
    builder.mesh(leaves, spines);
    spines.forEach((spine, plane) => builder.mesh([spine], planes[plane]));
    tiers[0].push(...leaves);
    tiers[1].push(...spines);
  }
  return tiers;
}

export function torus(builder, sides) {
  const all = builder.switches(
    sides.reduce((a, b) => a * b),
    2,
  );
  let stride = 1;
  for (const side of sides) {
    for (const v of all.keys()) {
      const last = Math.floor(v / stride) % side === side - 1;
      builder.cable(all[v], all[last ? v - (side - 1) * stride : v + stride]);
    }
    stride *= side;
  }
}

export function dragonfly(builder, count, size) {
  const groups = range(count).map(() => builder.switches(size, 2));
  groups.forEach((group, g) => {
    group.forEach((node, i) => builder.mesh([node], group.slice(i + 1)));
    for (let h = g + 1; h < count; h++) builder.cable(group[(h - 1) % size], groups[h][g % size]);
  });
  return groups;
}

/** Anything goes: parallel cables, loops, islands, hosts with two ports or with no switch. */
export function jumble(builder) {
  const upTo = (count) => Math.floor(builder.random() * count);
  const all = range(1 + upTo(60)).flatMap(() => builder.switches(1, upTo(3) && upTo(9)));
  const any = () => all[upTo(all.length)];
  range(upTo(all.length * 3)).forEach(() => builder.cable(any(), any()));
  builder.mesh([any(), any()], [builder.node("host")]);
  builder.cable(any(), builder.node("aggregation"));
  if (upTo(4) === 0) builder.cable(builder.node("host"), builder.node("host"));
}
