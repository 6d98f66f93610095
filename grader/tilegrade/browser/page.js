// What a student does in check.html: edit or choose their work, check it, and save it.

import { Editor } from "./editor.js";
import { Judge } from "./judge.js";

const POLL_MS = 400;
const MOST_BYTES = 64 << 20; // Of all the chosen files. The judge has lower limits of its own.
const MOST_KEPT = 64 << 10; // A larger data file would crowd the work out of the browser's storage.
const $ = (id) => document.getElementById(id);
const encode = (text) => new TextEncoder().encode(text);

let manifest, judge, editor;
let helpers = new Map(); // Other files that were chosen with the work, which it may import or read.
let chosen = null; // The chosen files, unless the editor has the work.
let watched = []; // Handles of the chosen files, where the browser gives them.
let checkedText = null;

export function start(described, runtime, link) {
  manifest = described;
  judge = new Judge(runtime, link, (message) => FINDINGS[message.kind](message));
  const stored = recall();
  helpers = new Map(stored?.helpers?.map(([name, bytes]) => [name, Uint8Array.from(bytes)]));
  editor = new Editor($("editor"), stored?.text ?? manifest.starter, remember);
  listen();
  describeWork();
  if ($("file").files.length) choose([...$("file").files]);
  setInterval(lookForSaves, POLL_MS);
}

function listen() {
  $("check").onclick = check;
  for (const id of ["check", "file"]) { // On a phone, the result is below the editor.
    $(id).addEventListener("click", () => $("status").scrollIntoView({ block: "nearest" }));
  }
  $("save").onclick = save;
  $("file").onchange = () => choose([...$("file").files]);
  $("reset").onclick = () => useEditor(manifest.starter);
  $("back").onclick = () => useEditor(editor.text);
  $("watch").hidden = !window.showOpenFilePicker;
  $("watch").onclick = async () => {
    const handles = await showOpenFilePicker({ multiple: true }).catch(() => []);
    choose(await Promise.all(handles.map((it) => it.getFile())), handles);
  };
  $("feedback").onload = adoptFeedback;
  for (const button of document.querySelectorAll("button")) button.disabled = false;
  listenIn(window);
}

/** For the page, and for the feedback's frame, which gets its own events. */
function listenIn(view) {
  view.addEventListener("keydown", (event) => {
    const action = (event.ctrlKey || event.metaKey) && { Enter: check, s: save }[event.key];
    if (action) event.preventDefault(), action();
  });
  view.addEventListener("dragover", (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
  view.addEventListener("drop", async (event) => {
    const files = [...event.dataTransfer.files];
    if (!files.length) return;
    event.preventDefault();
    const asked = Array.from(event.dataTransfer.items, (it) => it.getAsFileSystemHandle?.());
    const handles = await Promise.all(asked).catch(() => []);
    choose(files, handles.filter((it) => it?.kind === "file"));
  });
}

async function choose(files, handles = []) {
  if (!files.length) return;
  watched = handles.map((handle, at) => ({ handle, savedAt: files[at].lastModified }));
  if (files.reduce((bytes, file) => bytes + file.size, 0) > MOST_BYTES) {
    return FINDINGS.refused({ message: `That is over ${MOST_BYTES >> 20} MB. Choose only your code.` });
  }
  try {
    const read = async (file) => [file.name, new Uint8Array(await file.arrayBuffer())];
    chosen = new Map(await Promise.all(files.map(read)));
  } catch {
    return FINDINGS.refused({ message: `Choose the file ${manifest.file} itself, and not a folder.` });
  } finally {
    $("file").value = ""; // So that choosing the same file again is a change.
  }
  check();
}

async function lookForSaves() {
  const before = watched, handles = before.map((it) => it.handle);
  const files = await Promise.all(handles.map((it) => it.getFile())).catch(() => []);
  const isSaved = files.some((file, at) => file.lastModified !== before[at].savedAt);
  if (isSaved && watched === before) choose(files, handles);
}

function useEditor(text) {
  [chosen, watched, helpers] = [null, [], new Map()];
  editor.text = text;
  remember();
  describeWork();
  editor.goTo(1);
}

function check() {
  checkedText = chosen ? null : editor.text;
  judge.check(chosen ?? new Map([...helpers, [manifest.file, encode(editor.text)]]));
  announce("busy", "Checking…", "");
}

function save() {
  if ($("editor").hidden) return;
  const href = URL.createObjectURL(new Blob([editor.text], { type: "text/x-python" }));
  Object.assign(document.createElement("a"), { href, download: manifest.file }).click();
}

const FINDINGS = {
  opened({ name, text }) {
    if (!chosen) return;
    if (text !== null) {
      helpers = new Map([...chosen].filter(([it]) => it !== name && it !== manifest.file && !/\.ipynb$/i.test(it)));
      editor.text = checkedText = text;
      chosen = null;
      remember();
    }
    describeWork(name);
  },
  result({ score, maximum, passed, first, page, isFinal }) {
    const detail = passed ? "Every required check passed." : `Look first at: ${first}.`;
    if (score === null) announce("warn", "No score here", "The feedback below says why.");
    else announce(passed ? "good" : "bad", `${score} of ${maximum}`, detail);
    $("searching").hidden = isFinal;
    // Without its own base, a link to a line would load this whole page into the frame.
    $("feedback").srcdoc = page.replace(/<head[^>]*>/i, `$&<base href="about:srcdoc">`);
    $("feedback").hidden = false;
  },
  refused({ message }) {
    chosen = null;
    describeWork();
    announce("warn", "That could not be checked", message);
  },
  broken({ message }) {
    const cause = message?.trim().split("\n").at(-1);
    if (!$("searching").hidden) return FINDINGS.done(); // The score stands.
    announce("warn", "The checker failed in this browser", `That says nothing about your work. Try again, or use the kit's check.py. (${cause})`);
  },
  done: () => ($("searching").hidden = true),
};

function announce(tone, headline, detail) {
  $("status").className = `card lead ${tone}`;
  $("headline").textContent = headline;
  $("detail").textContent = detail;
  $("searching").hidden = true;
  $("feedback").classList.toggle("stale", tone === "busy");
  if (tone === "warn") $("feedback").hidden = true;
}

function describeWork(name = manifest.file) {
  const isNotebook = chosen !== null;
  for (const id of ["editor", "keys", "save", "reset"]) $(id).hidden = isNotebook;
  $("notebook").hidden = !isNotebook;
  const others = isNotebook || !helpers.size ? "" : `, with ${[...helpers.keys()].join(", ")}`;
  $("work").textContent = name + others + (watched.length ? " · checked each time you save it" : "");
}

/** Fits the frame to the feedback, and joins its lines to the editor's. */
function adoptFeedback() {
  const frame = $("feedback"), page = frame.contentDocument;
  page.querySelector("header.top")?.remove(); // This page shows the title and the score already.
  Object.assign(page.body.style, { padding: 0, maxWidth: "none" });
  const fit = () => (frame.style.height = `${page.documentElement.offsetHeight + 1}px`);
  new frame.contentWindow.ResizeObserver(fit).observe(page.body);
  listenIn(frame.contentWindow);
  const isEditable = () => !chosen && editor.text === checkedText;
  const numberIn = (id) => Number(id?.match(/^#?line-(\d+)$/)?.[1]);
  const faulty = Array.from(page.querySelectorAll(".faulty[id]"), (it) => numberIn(it.id));
  editor.mark(isEditable() ? faulty.filter(Boolean) : []);
  page.addEventListener("click", (event) => {
    const number = numberIn(event.target.closest("a")?.getAttribute("href"));
    if (number && isEditable()) event.preventDefault(), editor.goTo(number);
  });
}

function remember() {
  const small = [...helpers].filter(([name, bytes]) => name.endsWith(".py") || bytes.length <= MOST_KEPT);
  const kept = small.map(([name, bytes]) => [name, [...bytes]]);
  try {
    localStorage.setItem(manifest.storage_key, JSON.stringify({ text: editor.text, helpers: kept }));
    $("unkept").hidden = true;
  } catch {
    $("unkept").hidden = false;
  }
}

function recall() {
  try {
    return JSON.parse(localStorage.getItem(manifest.storage_key));
  } catch {
    return null;
  }
}
