// Messages above the view.

import { byId, h, put } from "./elements.js";
import { catalog } from "./nodes.js";
import { ServerError } from "./source.js";
import { mark, toneOf } from "./states.js";
import { when } from "./words.js";

export const notice = (state, ...words) =>
  h("p", { class: ["notice", toneOf(state)] }, mark(state), h("span", {}, words));

export function showNotices(...more) {
  put(
    byId("notices"),
    more,
    (catalog.notices ?? []).map((text) => notice("warn", text)),
  );
}

/** Do some work that needs the server, and say so if that fails. */
export async function guarded(work) {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof ServerError)) throw error;
    if (error.status === 401) return dispatchEvent(new Event("unauthorized"));
    const age = catalog.at && ` What you see is as of ${when(catalog.at)}, and may be incomplete.`;
    showNotices(notice("error", error.message, age));
  }
}
