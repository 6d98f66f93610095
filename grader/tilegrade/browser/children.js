// Runs student code for `backend.py`, in interpreters apart from the judge's but in its worker.
//
// The judge calls a child directly, since only some browsers let WebAssembly wait for a message.
// Python code is stopped by the interpreter's timer. A loop inside C is not, so the page is told
// of each answer, and of when to expect the next. If that never comes, it ends this worker, and
// gives the next one the answers so far.

import { Interpreter, mount, unbundle } from "./interpreter.js";

const UNTIMED_SECONDS = 15; // For what a child does before it sets its timer.
const PREPARE = `import sys; sys.path.insert(0, "/files"); import child.webassembly`;

export class Children {
  wanted = null; // The kind of interpreter that the last check was abandoned for want of.
  #startPython; #files; #setups; #post;
  #interpreters = new Map();
  #occupants = new Map();
  #answers = []; #replayed = 0; #isCancelled;
  #chunks = []; #posted = 0;
  #request;

  constructor(startPython, files, setups, post) {
    [this.#startPython, this.#files, this.#setups, this.#post] = [startPython, files, setups, post];
  }

  /** Starts the "plain" or the "preloaded" interpreter, unless it is there already. */
  async prepare(kind) {
    if (this.#interpreters.get(kind)?.canReset) return;
    const python = await this.#startPython(), { pyodide } = python;
    mount(pyodide, "/files", unbundle(this.#files.child));
    for (const name of this.#setups[kind].bundles) {
      mount(pyodide, "/packages", unbundle(this.#files[name]));
    }
    pyodide.runPython(PREPARE);
    const grader = {
      receive: () => this.#request,
      reply: (bytes) => this.#chunks.push(bytes.slice()),
      notify() {},
      cpuSeconds: () => performance.now() / 1000,
      sleep(seconds) {
        for (const end = performance.now() + 1000 * seconds; performance.now() < end;);
      },
      expectWithin: (seconds) => this.#reportProgress(seconds),
      isCancelled: () => this.#isCancelled(),
    };
    this.#interpreters.set(kind, new Interpreter(python, grader, this.#setups[kind]));
  }

  /** Begins a check. Its first requests get `answers`, which an earlier try at it was given. */
  async begin(answers, isCancelled) {
    for (const kind of new Set([...this.#interpreters.keys(), this.wanted ?? "plain"])) {
      await this.prepare(kind);
    }
    [this.#answers, this.#replayed, this.#isCancelled] = [answers, 0, isCancelled];
    this.#occupants.clear();
    this.wanted = null;
  }

  /** Gives nothing if that kind of interpreter is not there, since starting one needs a wait. */
  start(preload) {
    const kind = preload ? "preloaded" : "plain", interpreter = this.#interpreters.get(kind);
    if (!interpreter) return void (this.wanted = kind);
    const child = { interpreter, missed: [], saved: null, hasEnded: false };
    return {
      answer: (request) => this.#answer(child, request),
      end: () => Object.assign(child, { hasEnded: true, saved: null }),
    };
  }

  #answer(child, request) {
    if (this.#replayed < this.#answers.length) {
      child.missed.push(request);
      return this.#answers[this.#replayed++];
    }
    if (this.#isCancelled()) return undefined;
    for (const earlier of child.missed.splice(0)) this.#run(child, earlier);
    const answer = this.#run(child, request);
    this.#answers[this.#replayed++] = answer;
    this.#post({ kind: "answer", answer });
    return this.#isCancelled() ? undefined : answer;
  }

  #run(child, request) {
    const { interpreter } = child;
    this.#moveIn(child);
    [this.#request, this.#chunks, this.#posted] = [request, [], 0];
    this.#post({ kind: "request" });
    this.#reportProgress(UNTIMED_SECONDS);
    const started = interpreter.seconds, status = interpreter.run("step");
    child.hasEnded = status !== null;
    return {
      reply: joined(this.#chunks),
      seconds: interpreter.seconds - started,
      peakMb: interpreter.usedBytes >>> 20,
      hasEnded: child.hasEnded,
      status,
      isStuck: false,
    };
  }

  /** Children take turns in one interpreter, each with its own copy of the memory. */
  #moveIn(child) {
    const { interpreter } = child, occupant = this.#occupants.get(interpreter);
    if (occupant === child) return;
    if (occupant && !occupant.hasEnded) occupant.saved = interpreter.save();
    interpreter.reset(child.saved ?? undefined);
    child.saved = null;
    this.#occupants.set(interpreter, child);
  }

  #reportProgress(seconds) {
    this.#post({ kind: "progress", chunks: this.#chunks.slice(this.#posted), seconds });
    this.#posted = this.#chunks.length;
  }
}

/** The answer of a child that replied these chunks, and was then never heard from again. */
export function stuckAnswer(chunks) {
  return { reply: joined(chunks), seconds: 0, peakMb: 0, hasEnded: false, isStuck: true };
}

function joined(chunks) {
  const whole = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  chunks.reduce((at, chunk) => (whole.set(chunk, at), at + chunk.length), 0);
  return whole;
}
