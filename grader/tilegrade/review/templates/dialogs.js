// The forms. Each stays open until its change is saved, and shows why if it is refused.

import { focusOn, openFirstEmpty } from "review/marks.js";
import { $, $$, tell } from "review/page.js";
import { save } from "review/saving.js";
import { known, setFields, student, work } from "review/student.js";

const form = (name) => $(`#${name} form`).elements;
const isText = (field) => field.name && field.type !== "checkbox";
let shownValues = {}; // What the open form began with, by field.

function fillFields(dialog) {
  const zone = document.body.dataset.zone;
  for (const field of $$("[name]", dialog)) {
    const stored = known[field.name] ?? "";
    const isTime = stored && ["due", "submitted"].includes(field.name);
    if (!isText(field)) field.checked = stored === "true";
    else if (isTime) field.value = new Date(stored).toLocaleString("sv", { timeZone: zone });
    else if (stored || !field.matches("select")) field.value = stored;
  }
  shownValues = { ...fieldValues(dialog), file: known.file ?? "" };
}

function fieldValues(dialog) {
  const value = (field) => (isText(field) ? field.value : field.checked ? "yes" : "");
  return Object.fromEntries($$("[name]", dialog).map((field) => [field.name, value(field)]));
}

function saveFields(dialog) {
  const changed = Object.entries(fieldValues(dialog)).filter(([name, it]) => it !== shownValues[name]);
  return setFields(Object.fromEntries(changed));
}

// "12" is a line of a file, "3.12" one in cell 3 of a notebook, and "helper.py 12" one in a module.
function nameOf(line) {
  const { cell, file } = line.parentElement.dataset;
  const number = [...line.parentElement.children].indexOf(line) + 1;
  return { text: `${file && `${file} `}${cell && `${cell}.`}${number}`, number, cell, file };
}

function typedLine() {
  const [, file = "", cell = "", number] =
    form("comment").line.value.trim().match(/^(?:(.+\.py)[ :]+)?(?:(\d+)\D+)?(\d+)$/) ?? [];
  const lists = $$("ol[data-cell]").filter((list) => list.dataset.file === file);
  const list = !cell && lists.length === 1 ? lists[0] : lists.find((it) => it.dataset.cell === cell);
  return list?.children[number - 1];
}

function showLine() {
  $(".chosen")?.classList.remove("chosen");
  typedLine()?.classList.add("chosen");
  typedLine()?.scrollIntoView({ block: "nearest" });
}

function offerComments() {
  const words = form("comment").text.value.toLowerCase().split(/\s+/);
  const fits = (option) => words.every((word) => option.dataset.text.toLowerCase().includes(word));
  const offered = $$("#reusable li").filter(fits).slice(0, 6);
  for (const option of $$("#reusable li")) {
    option.hidden = !offered.includes(option);
    option.ariaSelected = false;
  }
}

function takeComment(option) {
  const { text, points } = form("comment");
  for (const other of $$("#reusable li")) other.ariaSelected = other === option;
  text.value = option.dataset.text;
  const amount = Number(option.dataset.points);
  points.value = amount > 0 ? `+${amount}` : -amount || "";
  text.focus();
}

function fillComment(dialog, line) {
  const fields = form("comment");
  $("form", dialog).reset();
  fields.line.value = line?.matches?.("li") ? nameOf(line).text : "";
  offerComments();
  showLine();
}

function saveComment() {
  const fields = form("comment");
  const line = typedLine() && nameOf(typedLine());
  if (fields.line.value.trim() && !line) return { problem: "The code has no such line." };
  const place = line && { line: line.number, cell: Number(line.cell) || null, file: line.file || null };
  const off = fields.points.value.trim();
  const points = off && (/^[+\-−]/.test(off) ? off : `-${off}`);
  const group = $("#audience :checked").value;
  return save(student, "comment", { work, text: fields.text.value, points, place, group });
}

function fillOverride() {
  const { check, given, reason } = form("override");
  given.value = known[check.value] || check.selectedOptions[0].dataset.most;
  reason.value = JSON.parse(known[`remark:${check.value}`] || "{}").text ?? "";
}

function saveOverride() {
  const { check, given, reason } = form("override");
  const points = given.value.trim();
  return setFields({ [check.value]: points, [`remark:${check.value}`]: points && reason.value });
}

const rulingFields = (option) => JSON.parse(option.dataset.checks).map((check) => `confirm:${check}`);

function fillRuling() {
  const { ruling, scope } = form("confirm");
  scope.selectedIndex = 0;
  ruling.value = known[rulingFields(scope.options[0])[0]] ?? "";
}

function saveRuling() {
  const { ruling, scope } = form("confirm");
  const [option] = scope.selectedOptions;
  const values = Object.fromEntries(rulingFields(option).map((field) => [field, ruling.value]));
  return setFields(values, "forClass" in option.dataset);
}

const forms = {
  comment: [fillComment, saveComment],
  override: [fillOverride, saveOverride],
  confirm: [fillRuling, saveRuling],
};

function openDialog(name, line) {
  const dialog = $(`#${name}`);
  const [fill] = forms[name] ?? [fillFields];
  fill(dialog, line);
  $(".problem", dialog)?.toggleAttribute("hidden", true);
  tell("");
  dialog.showModal();
  document.activeElement.select?.();
}

document.addEventListener("click", ({ target }) => {
  const { opens, key } = target.closest("[data-opens]")?.dataset ?? {};
  const line = !target.closest(".remark") && getSelection().isCollapsed && target.closest("ol[data-cell] > li");
  if (opens) openDialog(opens, key === "l" && $(".likeliest"));
  if (line) openDialog("comment", line);
  if (line || key === "c") form("comment").text.focus();
  if (target.closest("[data-closes]")) target.closest("dialog").close();
  if (target.closest("#reusable li")) takeComment(target.closest("li"));
});

for (const dialog of $$("dialog")) {
  dialog.addEventListener("close", () => {
    $(".chosen")?.classList.remove("chosen");
    if (!$("dialog[open]") && !document.activeElement.closest("#marks")) openFirstEmpty();
  });
  dialog.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.target.matches("button")) return;
    event.preventDefault();
    const empty = { line: "text", check: "given", given: "reason" }[event.target.name];
    const next = empty && event.target.value && event.target.form.elements[empty];
    if (next || event.target.name === "line") focusOn(next || form("comment").text);
    else event.target.form?.requestSubmit();
  });
  dialog.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { dataset } = event.target;
    if ("busy" in dataset) return;
    dataset.busy = "";
    const reply = await (forms[dialog.id]?.[1] ?? saveFields)(dialog);
    delete dataset.busy;
    Object.assign($(".problem", dialog), { hidden: !reply.problem, textContent: reply.problem });
    if (reply.problem) return;
    dialog.close();
    if (reply.students.length > 1) tell(`Given to ${reply.students.length} students. Press u to undo it for all.`);
  });
}

$("#override").addEventListener("change", ({ target }) => target.name === "check" && fillOverride());
form("comment").line.addEventListener("input", showLine);
form("comment").text.addEventListener("input", offerComments);
form("comment").text.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const offered = $$("#reusable li:not([hidden])");
  if (!step || !offered.length) return;
  event.preventDefault();
  const place = offered.findIndex((option) => option.ariaSelected === "true");
  takeComment(offered.at((Math.max(place, step > 0 ? -1 : 0) + step) % offered.length));
});
