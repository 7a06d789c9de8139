/** @import { Fabric } from "../fabric.js" */
import { dot, make, number } from "./dom.js";

const MOST_LISTED = 10;

/**
 * @typedef {object} Client
 * @property {() => Fabric} fabric
 * @property {(node: number) => void} onChoose
 * @property {(nodes: number[]) => void} [onMatches]
 */

/** A text field that suggests nodes. */
export class Finder {
  /** @type {number[]} */
  #matches = [];
  #active = 0;
  /** @type {Fabric | undefined} */
  #searched;

  /**
   * @param {HTMLElement} input
   * @param {Client} client
   */
  constructor(input, client) {
    this.input = /** @type {HTMLInputElement} */ (input);
    this.client = client;
    this.list = Object.assign(make("ul", "suggestions"), {
      id: `${input.id}-list`,
      role: "listbox",
      hidden: true,
    });
    input.after(this.list);
    Object.assign(input, { role: "combobox", ariaExpanded: "false", ariaAutoComplete: "list" });
    input.setAttribute("aria-controls", this.list.id);
    input.addEventListener("input", () => this.#search());
    input.addEventListener("blur", () => this.#close());
    input.addEventListener("keydown", (event) => this.#press(event));
    this.list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
  }

  #search() {
    if (!this.input.value.trim()) return this.#close();
    this.#searched = this.client.fabric();
    this.#matches = this.#searched.search(this.input.value);
    this.#active = 0;
    this.#render(this.#searched);
    this.client.onMatches?.(this.#matches);
  }

  /** @param {Fabric} fabric */
  #render({ nodes }) {
    const options = this.#matches.slice(0, MOST_LISTED).map((node, index) => {
      const { name, type, lid, state } = nodes[node];
      const note = make("span", "when", lid > 0 ? `${type} · LID ${lid}` : type);
      return Object.assign(make("li", "row", dot(state), make("span", "name", name), note), {
        id: `${this.list.id}-${index}`,
        role: "option",
        ariaSelected: `${index === this.#active}`,
        onclick: () => this.#choose(node),
      });
    });
    const more = this.#matches.length - options.length;
    this.list.replaceChildren(...options);
    if (more > 0) this.list.append(make("li", "aside", `And ${number(more)} more.`));
    if (options.length === 0) this.list.append(make("li", "aside", "No such name, GUID or LID."));
    this.list.hidden = false;
    this.input.ariaExpanded = "true";
    this.input.setAttribute("aria-activedescendant", options[this.#active]?.id ?? "");
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const listed = Math.min(this.#matches.length, MOST_LISTED);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape" && !this.list.hidden) this.#close();
    else if (step && this.list.hidden) this.#search();
    else if (step && listed > 0 && this.#searched) {
      this.#active = (this.#active + step + listed) % listed;
      this.#render(this.#searched);
    } else if (event.key === "Enter" && listed > 0) this.#choose(this.#matches[this.#active]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  /** @param {number} match */
  #choose(match) {
    // The fabric may have changed while the list was open.
    const node = this.client.fabric().byGuid.get(this.#searched?.nodes[match].guid ?? "");
    this.#close();
    if (node !== undefined) this.client.onChoose(node);
  }

  #close() {
    this.#matches = [];
    this.list.hidden = true;
    this.input.ariaExpanded = "false";
    this.client.onMatches?.([]);
  }
}
