// A fabric file as ibnetdiscover prints it: two managed leaves, with two cables to each of two
// spines. Each leaf has six of the hosts stage1 to stage12, and one port of the host "storage",
// whose second port has LID 10. No port has LID 11.

import { range } from "./fabrics.js";

const hex = (number) => `0002c903${number.toString(16).padStart(8, "0")}`;

function generate() {
  const nodes = [];
  const add = (type, name, lids) => {
    const guid = 0xa00000 + 0x10 * nodes.length;
    return nodes[nodes.push({ type, name, guid, lids, peers: [] }) - 1];
  };
  const addSwitch = (name, lid) => add("Switch", `MF0;${name}:MQM8700/U1`, [lid]);
  const cable = (a, b) => {
    a.peers.push({ node: b, port: b.peers.length + 1 });
    b.peers.push({ node: a, port: a.peers.length });
  };
  const leaves = range(2).map((i) => addSwitch(`leaf${i}`, 1 + i));
  const spines = range(2).map((i) => addSwitch(`spine${i}`, 3 + i));
  for (const i of range(12)) {
    cable(leaves[i < 6 ? 0 : 1], add("Ca", `stage${i + 1} mlx5_0`, [21 + i]));
  }
  const storage = add("Ca", "storage mlx5_0", [9, 10]);
  for (const leaf of leaves) {
    for (const peer of [storage, ...spines.flatMap((spine) => [spine, spine])]) cable(leaf, peer);
  }
  return nodes.map(print).join("\n");
}

const idOf = ({ type, guid }) => `"${type === "Ca" ? "H" : "S"}-${hex(guid)}"`;
const endOf = ({ type, guid }, port) => `[${port}]${type === "Ca" ? `(${hex(guid + port)})` : ""}`;

function print(node) {
  const { type, name, lids, peers } = node;
  const isHost = type === "Ca";
  const ports = peers.map(({ node: peer, port }, i) => {
    const own = isHost ? `lid ${lids[i]} lmc 0 ` : "";
    const far = `"${peer.name}" lid ${peer.lids[port - 1] ?? peer.lids[0]}`;
    return `${endOf(node, i + 1)}\t${idOf(peer)}${endOf(peer, port)}\t# ${own}${far} 4xHDR\n`;
  });
  const port0 = isHost ? "" : ` enhanced port 0 lid ${lids[0]} lmc 0`;
  return `${type}\t${peers.length} ${idOf(node)}\t# "${name}"${port0}\n${ports.join("")}`;
}

export const SMALL_SITE = generate();
