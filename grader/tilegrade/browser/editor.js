// The code editor of check.html.

import { defaultKeymap, history, historyKeymap, indentWithTab, isolateHistory } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { HighlightStyle, bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const COLOURS = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null], color: "var(--link)", fontWeight: 600 },
  { tag: tags.string, color: "var(--good)" },
  { tag: tags.number, color: "var(--warn)" },
  { tag: tags.comment, color: "var(--soft)", fontStyle: "italic" },
  { tag: tags.function(tags.definition(tags.variableName)), fontWeight: 700 },
]);
const setMarks = StateEffect.define();
const marks = StateField.define({
  create: () => Decoration.none,
  update: (old, { effects, changes }) => effects.find((it) => it.is(setMarks))?.value ?? old.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

export class Editor {
  #view;

  constructor(parent, text, onChange) {
    const extensions = [
      // Ctrl+Enter is the page's, and must not add a line as well.
      keymap.of([{ key: "Mod-Enter", run: () => true }, ...defaultKeymap, ...historyKeymap, indentWithTab]),
      lineNumbers(), history(), python(), indentUnit.of("    "), indentOnInput(), bracketMatching(),
      syntaxHighlighting(COLOURS), marks,
      EditorView.contentAttributes.of({ "aria-label": "Your code", "aria-describedby": "keys", tabindex: 0 }),
      EditorView.domEventHandlers({ drop: (event) => event.dataTransfer.files.length > 0 }),
      EditorView.updateListener.of((update) => update.docChanged && onChange()),
    ];
    this.#view = new EditorView({ parent, doc: text, extensions });
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  /** One undo brings the old text back. */
  set text(insert) {
    if (insert === this.text) return;
    const changes = { from: 0, to: this.#view.state.doc.length, insert };
    this.#view.dispatch({ changes, annotations: isolateHistory.of("full") });
  }

  mark(numbers) {
    const mark = Decoration.line({ class: "faulty" });
    const ranges = numbers.map((number) => mark.range(this.#startOf(number)));
    this.#view.dispatch({ effects: setMarks.of(Decoration.set(ranges, true)) });
  }

  goTo(number) {
    const anchor = this.#startOf(number);
    this.#view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    this.#view.focus();
  }

  #startOf(number) {
    const { doc } = this.#view.state;
    return doc.line(Math.min(number, doc.lines)).from;
  }
}
