/** @import { Fabric } from "../fabric.js" */
/** @import { Match } from "../search.js" */
import { dot, make, number } from "./dom.js";

const MOST_LISTED = 10;

/**
 * @typedef {object} Client
 * @property {() => Fabric} fabric
 * @property {(fabric: Fabric, query: string) => Match[]} search
 * @property {(match: Match) => void} onChoose
 * @property {(matches: Match[]) => void} [onMatches]
 */

/** A text field that suggests nodes. */
export class Finder {
  /** @type {Match[]} */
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
    this.#matches = this.client.search(this.#searched, this.input.value);
    this.#active = 0;
    this.#render(this.#searched);
    this.client.onMatches?.(this.#matches);
  }

  /** @param {Fabric} fabric */
  #render({ nodes }) {
    const options = this.#matches.slice(0, MOST_LISTED).map((match, index) => {
      const { name, type, state } = nodes[match.node];
      const { lid } = match.endport ?? nodes[match.node];
      const notes = [type, match.endport && `port ${match.endport.port}`, lid > 0 && `LID ${lid}`];
      const note = make("span", "when", notes.filter(Boolean).join(" · "));
      return Object.assign(make("li", "row", dot(state), make("span", "name", name), note), {
        id: `${this.list.id}-${index}`,
        role: "option",
        ariaSelected: `${index === this.#active}`,
        onclick: () => this.#choose(match),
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

  /** @param {Match} match */
  #choose(match) {
    // The fabric may have changed while the list was open.
    const node = this.client.fabric().byGuid.get(this.#searched?.nodes[match.node].guid ?? "");
    this.#close();
    if (node !== undefined) this.client.onChoose({ ...match, node });
  }

  #close() {
    this.#matches = [];
    this.list.hidden = true;
    this.input.ariaExpanded = "false";
    this.client.onMatches?.([]);
  }
}
