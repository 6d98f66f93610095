// The boxes for marks. One that no further digit could follow is saved, and the next one opens.

import { guardLeaving, isTyping, keys } from "review/keys.js";
import { $, $$, tell } from "review/page.js";
import { known, onStored, setFields } from "review/student.js";

const boxes = $$(".mark input");
const typed = (box) => box.value.trim().replace(",", ".");
const isMark = (box) =>
  /^(\d+\.?\d{0,2}|\.\d{1,2})$/.test(typed(box)) && Number(typed(box)) <= Number(box.dataset.most);
const edited = new Set();
let justLeft = null; // The box that was left by itself, in which the TA may still be typing.
let idle;

function isComplete(box) {
  const text = typed(box);
  if (text.includes(".")) return /\.(5|\d\d)$/.test(text);
  return text === "0" || Number(`${text}0`) > Number(box.dataset.most);
}

function commit(box) {
  const isGood = !typed(box) || isMark(box);
  box.setAttribute("aria-invalid", !isGood);
  if (!isGood) tell(`Not saved: give a mark from 0 to ${box.dataset.most}.`, "bad");
  const value = typed(box) && String(Number(typed(box)));
  if (isGood && edited.delete(box) && value !== (known[box.name] ?? "")) setFields({ [box.name]: value });
  return isGood;
}

export function focusOn(target) {
  target.focus({ preventScroll: true });
  target.select?.();
}

const openAfter = (box) => focusOn(boxes[boxes.indexOf(box) + 1] ?? $("#next"));
export const openFirstEmpty = () => focusOn(boxes.find((box) => !box.value) ?? $("#next"));

function give(box, value) {
  box.value = value;
  edited.add(box);
  commit(box);
}

function giveAll(valueOf) {
  const given = boxes.filter((box) => !box.value && valueOf(box) !== undefined);
  for (const box of given) box.value = valueOf(box);
  if (given.length) setFields(Object.fromEntries(given.map((box) => [box.name, box.value])));
  openFirstEmpty();
}

for (const box of boxes) {
  box.addEventListener("beforeinput", (event) => {
    if (/[^\d.,\s]/.test(event.data ?? "")) event.preventDefault();
  });
  box.addEventListener("input", (event) => {
    clearTimeout(idle);
    edited.add(box);
    tell("");
    if (typed(box) === ".") return;
    if (typed(box) && !isMark(box)) return commit(box);
    box.removeAttribute("aria-invalid");
    if (event.inputType === "insertText" && typed(box) && isComplete(box)) {
      openAfter(box);
      justLeft = box;
    } else idle = setTimeout(() => commit(box), 700);
  });
  box.addEventListener("blur", () => commit(box));
}

// Typing 4.5, or 4 and then Enter or Tab, must mean the same although the 4 has already moved on.
function carryOn(event) {
  const left = justLeft;
  if (event.key !== "Shift") justLeft = null;
  if (!left || isTyping(event.target)) return;
  const isLast = left === boxes.at(-1);
  if ([".", ",", "Backspace"].includes(event.key) || (isLast && /^\d$/.test(event.key))) {
    left.focus();
    left.setSelectionRange(left.value.length, left.value.length);
  } else if ((event.key === "Tab" && !event.shiftKey) || (event.key === "Enter" && !isLast)) {
    event.preventDefault();
  }
}
addEventListener("keydown", carryOn, { capture: true });
addEventListener("pointerdown", () => (justLeft = null));

$("#marks").addEventListener("keydown", (event) => {
  const box = boxes.find((it) => it === event.target);
  if (event.key !== "Enter" || !box || event.defaultPrevented) return;
  event.preventDefault();
  if (!commit(box) || !box.value) return;
  if (box !== boxes.at(-1)) openAfter(box);
  else if (boxes.every((it) => it.value)) $("#next").click();
  else openFirstEmpty();
});

function move(step) {
  const stops = [...boxes, $("#next")];
  focusOn(stops[(stops.indexOf(document.activeElement) + step + stops.length) % stops.length]);
}

keys.ArrowDown = () => move(1);
keys.ArrowUp = () => move(-1);
keys.F = () => giveAll((box) => box.dataset.most);
keys.f = ({ target }) => {
  if (!boxes.includes(target)) return;
  give(target, target.dataset.most);
  openAfter(target);
};
keys.Escape = () => (tell(""), openFirstEmpty());
document.addEventListener("click", ({ target }) => {
  const earlier = JSON.parse(document.body.dataset.earlier);
  if (target.closest("#reuse")) giveAll((box) => earlier[box.name]);
});
$("#who").addEventListener("keydown", ({ key }) => key === "Enter" && setTimeout(openFirstEmpty));

guardLeaving(() => boxes.map(commit).every(Boolean));
onStored.push((fields) => {
  const stale = boxes.filter((box) => fields.includes(box.name) && !edited.has(box));
  const moved = stale.filter((box) => (typed(box) && String(Number(typed(box)))) !== known[box.name]);
  for (const box of moved) box.value = known[box.name];
  if (moved.length && !$("dialog[open]")) focusOn(moved[0]);
});
openFirstEmpty();
