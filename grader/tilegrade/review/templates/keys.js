// A key presses the control that names it in data-key, or calls its function here.

import { $, $$ } from "review/page.js";
import { go, tab } from "review/saving.js";

export const keys = {};
let mayLeave = () => true;

export function guardLeaving(guard) {
  mayLeave = guard;
}

export const isTyping = (target) =>
  target.closest("dialog, textarea, select, input") && !target.closest(".mark");

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  // Keys typed while the next page loads were meant for that page.
  if ("leaving" in document.body.dataset && event.key.length === 1) return event.preventDefault();
  if (event.defaultPrevented || isTyping(event.target)) return;
  const control = $$("[data-key]").find((it) => it.dataset.key === event.key);
  if (!control && !keys[event.key]) return;
  event.preventDefault();
  if (control) control.click();
  else keys[event.key](event);
});

$("#next")?.addEventListener("click", () => {
  if (mayLeave()) go(`${$("[data-next]").dataset.next}&tab=${tab}`);
});
for (const link of $$("a[data-key]")) {
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (mayLeave()) go(link.href);
  });
}
