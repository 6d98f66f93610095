// Sends changes one at a time, in order. Each is kept in the tab's storage until the server has it,
// so neither a reload nor a restart of the server loses one.

import { $, tell } from "review/page.js";

const kept = (name, otherwise) => JSON.parse(sessionStorage.getItem(name)) ?? otherwise;
export const keep = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const tab = kept("tab", crypto.randomUUID());
keep("tab", tab);
export const unsent = kept("unsent", []);
export const awaited = new Map(); // From a change to the function that takes its reply.
let onReply = (_change, reply) => reply.problem && tell(reply.problem, "bad");
export let sending = null;
export let refusals = 0;

export function handleReplies(handler) {
  onReply = handler;
}

export function post(student, action, body) {
  return fetch(`/students/${student}/${action}${location.search}`, {
    method: "POST",
    keepalive: action === "visit",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ who: $("#who").value, ...body }),
  });
}

export function save(student, action, body) {
  const change = { student, action, body: { who: $("#who").value, ...body } };
  unsent.push(change);
  keep("unsent", unsent);
  const reply = new Promise((resolve) => awaited.set(change, resolve));
  sending ??= sendAll();
  return reply;
}

async function sendAll() {
  while (unsent.length) {
    document.body.dataset.saving = "now";
    const change = unsent[0];
    const reply = await deliver(change);
    unsent.shift();
    keep("unsent", unsent);
    if (reply.problem) refusals += 1;
    if (reply.time && change.action !== "undo") keep("made", [...kept("made", []), reply.time]);
    onReply(change, reply);
    awaited.get(change)?.(reply);
  }
  document.body.dataset.saving = "done";
  sending = null;
}

async function deliver({ student, action, body }) {
  for (let tries = 0; ; tries += 1) {
    const response = await post(student, action, body).catch(() => null);
    const reply = await response?.json().catch(() => null);
    const mayPass = !response || [403, 503].includes(response.status) || (response.ok && !reply);
    if (!mayPass) {
      if (tries > 1) tell("");
      return reply ?? { problem: `Not saved: the server answered ${response.status}.` };
    }
    const restart = "Start tilegrade review again if it has stopped, and open its new address in this tab.";
    if (tries > 0) tell(`Not saved yet, and trying again. ${reply?.problem ?? restart}`, "bad");
    await pause(Math.min(200 * (tries + 1), 1500));
  }
}

// Leaves once all is saved. A change that is refused keeps the TA here, to see why.
export async function go(address) {
  const before = refusals;
  document.body.dataset.leaving = "";
  await sending;
  if (refusals === before) location.href = address;
  else delete document.body.dataset.leaving;
}

export async function undo(student, time) {
  await sending;
  const made = kept("made", []);
  time ??= made.at(-1);
  if (!time) return tell("This tab has made no change to undo. A student’s History has the rest.", "warn");
  keep("made", made.filter((other) => other !== time));
  const reply = await save(student, "undo", { time });
  if (reply.problem) return;
  const count = reply.students.length;
  const said = count > 1 ? `Undone for ${count} students.` : "Undone.";
  if (!count || reply.students.includes(student)) return tell(said);
  keep("greeting", [said]);
  go(`/students/${reply.students[0]}${location.search}`);
}

$("#who").value = localStorage.getItem("who") ?? "";
$("#who").addEventListener("input", () => localStorage.setItem("who", $("#who").value));
tell(...kept("greeting", [""]));
keep("greeting", null);
if (unsent.length) sending = sendAll();
addEventListener("beforeunload", (event) => unsent.length && event.preventDefault());
addEventListener("pageshow", (event) => event.persisted && location.reload());
