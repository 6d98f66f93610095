// Keeps the marking page in step with the server.

import { keys } from "review/keys.js";
import { $, $$, tell } from "review/page.js";
import { awaited, go, handleReplies, keep, post, save, tab, undo, unsent } from "review/saving.js";

export const { student, work } = document.body.dataset;
// The stored values as this page has shown them. The server refuses to replace any other.
export const known = JSON.parse(document.body.dataset.values);
export const onStored = []; // Each is called with the fields that the server has just had its say on.

export function setFields(values, forClass = false) {
  const seen = Object.fromEntries(Object.keys(values).map((field) => [field, known[field] ?? ""]));
  Object.assign(known, values);
  return save(student, "set_fields", { work, values, seen, for_class: forClass });
}

handleReplies((change, reply) => {
  const isShownInForm = $("dialog[open]") && awaited.has(change) && $("dialog[open] form[data-busy]");
  if (reply.problem && !isShownInForm) tell(reply.problem, "bad");
  if (change.student !== student) return;
  const sent = Object.keys(change.body.values ?? {});
  if (!reply.page) {
    for (const field of sent) known[field] = change.body.seen[field];
    return onStored.forEach((listener) => listener(sent));
  }
  const page = new DOMParser().parseFromString(reply.page, "text/html");
  if (page.body.dataset.work !== work) {
    if (reply.problem) keep("greeting", [reply.problem, "bad"]);
    return go(location.href.split("#")[0]);
  }
  for (const old of $$("[data-live]")) {
    const fresh = page.getElementById(old.id);
    const isInUse = old.closest("dialog[open]") && !isShownInForm;
    if (!isInUse && fresh.innerHTML !== old.innerHTML) old.replaceWith(fresh);
  }
  // Another TA's marks are taken in only with a message, so that none is replaced unseen.
  const stored = JSON.parse(page.body.dataset.values);
  const isTold = reply.problem || change.action === "undo";
  const all = Object.keys({ ...known, ...stored });
  const fields = all
    .filter((field) => isTold || sent.includes(field) || field.startsWith("remark:"))
    .filter((field) => !unsent.some(({ body }) => field in (body.values ?? {})));
  for (const field of fields) known[field] = stored[field] ?? "";
  onStored.forEach((listener) => listener(fields));
});

document.addEventListener("click", ({ target }) => {
  const { remove, undo: time } = target.closest("button")?.dataset ?? {};
  if (remove) setFields({ [remove]: "" });
  if (time) undo(student, time);
});
$("#undo").addEventListener("click", () => undo(student));

function scrollPane(pane, direction) {
  const scroller = pane.scrollHeight > pane.clientHeight + 1 ? pane : document.scrollingElement;
  scroller.scrollBy(0, direction * scroller.clientHeight * 0.8);
}

// A PDF viewer takes no orders but its address, and reads that only as it loads.
function turnPage(frame, direction) {
  const fresh = frame.cloneNode();
  fresh.src = frame.src.replace(/\d+$/, (page) => Math.max(Number(page) + direction, 1));
  frame.replaceWith(fresh);
}

keys[" "] = ({ shiftKey }) => {
  const pane = $("#written") ?? $("#code");
  const [only, ...others] = $$("iframe, img, .prose", pane);
  if (only?.matches("iframe") && !others.length) turnPage(only, shiftKey ? -1 : 1);
  else scrollPane(pane, shiftKey ? -1 : 1);
};
keys["]"] = () => scrollPane($("#code"), 1);
keys["["] = () => scrollPane($("#code"), -1);

async function report() {
  const reply = await post(student, "visit", { tab }).then((it) => it.json()).catch(() => ({}));
  const hidden = typeof reply.other !== "string";
  const textContent = `${reply.other || "Someone else"} has this student open too.`;
  Object.assign($("#other-ta"), { hidden, textContent });
}
report();
setInterval(report, 20_000);
addEventListener("pagehide", () => post(student, "visit", { tab, is_leaving: true }).catch(() => {}));
const suspect = $(".likeliest");
if (suspect) $("#code").scrollTop = suspect.offsetTop - $("#code").clientHeight / 2;
