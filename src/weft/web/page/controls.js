// The controls that only change how things look: tabs, theme, side panel and shortcuts.

/** @import { MapView } from "./map/map_view.js" */
import { byId } from "./panel/dom.js";

const TABS = ["findings", "events", "route"];
const ZOOM_STEP = 1.5;

/** @param {string} name */
export function openTab(name) {
  if (!TABS.includes(name)) return;
  for (const each of TABS) {
    byId(each).hidden = each !== name;
    Object.assign(byId(`${each}-tab`), {
      ariaSelected: `${each === name}`,
      tabIndex: each === name ? 0 : -1,
    });
  }
}

export const currentTab = () => TABS.find((name) => !byId(name).hidden) ?? TABS[0];

/** On a narrow screen, the selection and the tab share one scrolling panel. */
export const revealTab = () => byId(currentTab()).scrollIntoView({ block: "nearest" });

export const isPanelShown = () => !byId("panel").hidden;

/** @param {boolean} shown */
export function showPanel(shown) {
  byId("panel").hidden = !shown;
  byId("toggle-panel").ariaPressed = `${shown}`;
}

/**
 * @param {MapView} map
 * @param {() => void} onPanel It was hidden or shown, or has another tab.
 */
export function watchControls(map, onPanel) {
  TABS.forEach((name, index) => {
    byId(`${name}-tab`).addEventListener("click", () => {
      openTab(name);
      revealTab();
      onPanel();
    });
    byId(`${name}-tab`).addEventListener("keydown", ({ key }) => {
      const step = { ArrowRight: 1, ArrowLeft: TABS.length - 1 }[key];
      if (step) press(`${TABS[(index + step) % TABS.length]}-tab`);
    });
  });
  byId("toggle-panel").onclick = () => {
    showPanel(!isPanelShown());
    onPanel();
  };
  byId("zoom-in").onclick = () => map.zoom(ZOOM_STEP);
  byId("zoom-out").onclick = () => map.zoom(1 / ZOOM_STEP);
  byId("zoom-fit").onclick = () => map.fit();
  byId("show-help").onclick = () => /** @type {HTMLDialogElement} */ (byId("help")).showModal();
  watchTheme(map);
  document.addEventListener("keydown", shortcut);
}

/** @param {string} id */
function press(id) {
  byId(id).click();
  byId(id).focus();
}

/** @param {MapView} map */
function watchTheme(map) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  // A browser that refuses cookies throws at the first touch of its storage.
  const storage = navigator.cookieEnabled ? localStorage : undefined;
  let chosen = storage?.getItem("weft-theme") ?? "";
  const systemTheme = () => (system.matches ? "dark" : "light");
  const apply = () => {
    dataset.theme = chosen || systemTheme();
    map.repaint();
  };
  byId("toggle-theme").onclick = () => {
    const theme = dataset.theme === "dark" ? "light" : "dark";
    chosen = theme === systemTheme() ? "" : theme;
    storage?.setItem("weft-theme", chosen);
    apply();
  };
  system.addEventListener("change", apply);
  apply();
}

/**
 * Each control names its own keys, in aria-keyshortcuts.
 * @param {KeyboardEvent} event
 */
function shortcut(event) {
  const typing = event.target instanceof HTMLInputElement && event.target.type === "text";
  if (
    typing ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    document.querySelector("dialog[open]")
  )
    return;
  const control = document.querySelector(`[aria-keyshortcuts~="${CSS.escape(event.key)}" i]`);
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  if (control.role === "tab") showPanel(true);
  control.click();
  if (control.id === "route-tab") byId("route-from").focus();
  else if (control.matches("[role=tab], [type=text], #map")) control.focus();
}
