// Starts the page and, if it is live, keeps it current.

import { byId, h, iconTool, put } from "./elements.js";
import { catalog, loadCatalog } from "./nodes.js";
import { guarded, showNotices } from "./notices.js";
import { signInForm } from "./signin.js";
import { source } from "./source.js";
import { keep, recall } from "./storage.js";
import { finder, showOnly, showView } from "./views.js";
import { whenAndWhere } from "./words.js";

const REFRESH_SECONDS = 60;
const ANY_AGE = 1e9;
let shownOverview = null;

function switchTheme() {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  keep("theme", root.dataset.theme, true);
}

function showBar(isUpdating = false) {
  const isOpen = shownOverview !== null;
  put(byId("as-of"), isOpen && `As of ${whenAndWhere(catalog.at)}`, isUpdating && h("b", {}, " · updating…"));
  if (byId("bar-tools").dataset.open === `${isOpen}`) return;
  byId("bar-tools").dataset.open = isOpen;
  put(
    byId("bar-tools"),
    isOpen && source.isLive && iconTool("refresh", "Refresh", () => refresh(0)),
    iconTool("theme", "Switch between light and dark", switchTheme),
    isOpen && source.token && iconTool("leave", "Sign out", signOut),
  );
}

/** Return whether it differs from the one before. */
function adopt(overview) {
  const isSame =
    shownOverview !== null &&
    JSON.stringify({ ...overview, at: 0 }) === JSON.stringify({ ...shownOverview, at: 0 });
  shownOverview = overview;
  if (isSame) {
    catalog.at = overview.at;
    finder.expireSchemas();
  } else {
    loadCatalog(overview);
    finder.reset();
  }
  showNotices();
  return !isSame;
}

/** Whether drawing the view again would take something from its reader. */
const isInUse = () =>
  scrollY > 0 || !getSelection().isCollapsed || document.activeElement.matches("#view :is(input, select)");

/** Load the overview again. A reader who is at work in the view is disturbed only if it changed. */
function refresh(seconds) {
  return guarded(async () => {
    showBar(true);
    try {
      const overview = await source.overview(seconds);
      if (shownOverview === null) return;
      if (adopt(overview) || seconds === 0 || !isInUse()) await showView({ staysPut: true });
    } finally {
      showBar();
    }
  });
}

/** A large store's server answers with the overview that it has kept, so a new one follows. */
function start() {
  return guarded(async () => {
    adopt(await source.overview(ANY_AGE));
    showBar(source.isLive && source.isKept);
    await showView();
    if (source.isLive && source.isKept) await refresh(1);
  });
}

function askForToken() {
  const wasRefused = Boolean(source.token);
  keep("token", (source.token = null));
  shownOverview = null;
  document.querySelector("nav").hidden = true;
  for (const id of ["tally", "notices", "results"]) put(byId(id));
  showBar();
  showOnly(
    signInForm(wasRefused, (token, lasting) => {
      keep("token", (source.token = token), lasting);
      start();
    }),
  );
  byId("token").focus();
}

function signOut() {
  keep("token", null);
  location.reload();
}

function refreshIfDue() {
  const isDue = shownOverview && !document.hidden && Date.now() - source.askedAt > REFRESH_SECONDS * 1000;
  if (isDue) refresh(REFRESH_SECONDS / 2);
}

if (["light", "dark"].includes(recall("theme"))) document.documentElement.dataset.theme = recall("theme");

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  finder.input.focus();
  finder.input.select();
});
addEventListener("popstate", () => shownOverview && guarded(showView));
addEventListener("unauthorized", askForToken);
if (source.isLive) {
  setInterval(refreshIfDue, 5000);
  document.addEventListener("visibilitychange", refreshIfDue);
}
showBar();
start();
