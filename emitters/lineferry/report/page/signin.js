// Asks for the token. It is sent only in a header, so it reaches no address and no log.

import { h } from "./elements.js";
import { notice } from "./notices.js";

export function signInForm(wasRefused, onToken) {
  const token = h("input", {
    id: "token",
    type: "password",
    required: "",
    autocomplete: "current-password",
    pattern: "[^\\x00-\\x1f]+",
  });
  const lasting = h("input", { type: "checkbox" });
  function onsubmit(event) {
    event.preventDefault();
    onToken(token.value.trim(), lasting.checked);
  }
  return h(
    "form",
    { class: "card sign-in", method: "post", onsubmit },
    h("h1", {}, "Sign in"),
    h(
      "p",
      {},
      "Whoever runs this server has its read token, ",
      h("code", {}, "LINEFERRY_SERVE_READ_TOKEN"),
      ".",
    ),
    wasRefused && notice("fail", "The server refused that token."),
    // A password manager files the token under this name.
    h("input", { hidden: "", autocomplete: "username", value: "lineferry" }),
    h("label", { for: "token" }, "Read token"),
    token,
    h("label", { class: "option" }, lasting, "Remember it in this browser"),
    h("button", { class: "tool primary" }, "Open"),
  );
}
