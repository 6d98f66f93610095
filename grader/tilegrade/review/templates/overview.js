// The keys of the class page.

import { keys } from "review/keys.js";
import { $ } from "review/page.js";
import { go, refusals, sending } from "review/saving.js";

keys["/"] = () => $("#search").focus();
$("#search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") $("tbody a")?.click();
});
$("#who").addEventListener("keydown", ({ key }) => key === "Enter" && setTimeout(() => $("#next")?.focus()));
$("#section")?.addEventListener("change", (event) => go(event.target.value));
// Not `autofocus`, which comes too late for a quick Enter, and scrolls away from where Back left off.
if (document.activeElement === document.body) $("#next")?.focus({ preventScroll: true });
sending?.then(() => refusals || location.reload());
