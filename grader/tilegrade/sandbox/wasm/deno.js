// The program that Deno runs. It may read the runtime's folder until Python has started, and after
// that has no permission at all. `DenoProcess` is at the other end of its standard streams.

import { Ended, Interpreter, mount, startPyodide, unbundle } from "./interpreter.js";

const { args, cpuUsage, exit, permissions, readFileSync, stdin, stdout } = Deno;
const task = JSON.parse(args[0]);
const everything = Object.defineProperties({}, Object.getOwnPropertyDescriptors(globalThis));

// A message is its kind, the length of what follows, and then that.
const [REQUEST, END, DATA, READY, ENDED] = new TextEncoder().encode("qedrx");
const HEADER_BYTES = 5;

function readExactly(length) {
  const bytes = new Uint8Array(length);
  for (let at = 0; at < length;) at += stdin.readSync(bytes.subarray(at)) ?? exit(0);
  return bytes;
}

function receive() {
  const header = new DataView(readExactly(HEADER_BYTES).buffer);
  return [header.getUint8(0), readExactly(header.getUint32(1, true))];
}

function write(bytes) {
  for (let at = 0; at < bytes.length;) at += stdout.writeSync(bytes.subarray(at));
}

function send(kind, payload = new Uint8Array()) {
  const message = new Uint8Array(HEADER_BYTES + payload.length);
  message[0] = kind;
  new DataView(message.buffer).setUint32(1, payload.length, true);
  message.set(payload, HEADER_BYTES);
  write(message);
}

async function loadRuntime() {
  // Pyodide then takes this for a browser's worker, and loads none of Node's modules.
  for (const name of ["Deno", "process", "Worker"]) delete globalThis[name];
  globalThis.WorkerGlobalScope = Object;
  const { loadPyodide, version } = await import(`${task.url}/pyodide.mjs`);
  return {
    loadPyodide,
    version,
    abi_version: task.abi_version,
    createPyodideModule: (await import(`${task.url}/pyodide.asm.mjs`)).default,
    module: new WebAssembly.Module(readFileSync("pyodide.asm.wasm")),
    stdlib: readFileSync(task.stdlib),
  };
}

function mountPackages(pyodide, bundles) {
  for (const name of bundles) mount(pyodide, "/packages", unbundle(readFileSync(name)));
}

/** Runs a script of ours on the files in /files. Prints the /result that it writes, or a snapshot. */
async function runScript(runtime) {
  const { pyodide } = await startPyodide(runtime, { _makeSnapshot: task.snapshot });
  mountPackages(pyodide, task.bundles ?? []);
  mount(pyodide, "/files", unbundle(receive()[1]));
  pyodide.runPython(task.script);
  write(task.snapshot ? pyodide.makeMemorySnapshot() : pyodide.FS.readFile("/result"));
}

async function serveChildren(runtime) {
  const python = await startPyodide(runtime, { _loadSnapshot: readFileSync(task.snapshot) });
  mountPackages(python.pyodide, task.setup.bundles);
  permissions.revokeSync({ name: "read" });
  // For `doctor`, which shows that the guards hold even against code that has reached JavaScript.
  if (task.setup.without.includes("rules")) python.pyodide.registerJsModule("javascript", everything);

  const nothing = new Int32Array(new SharedArrayBuffer(4));
  const grader = {
    receive() {
      const [kind, request] = receive();
      if (kind === END) throw new Ended();
      return request;
    },
    reply: (bytes) => send(DATA, bytes),
    notify: () => send(READY),
    sleep: (seconds) => Atomics.wait(nothing, 0, 0, 1000 * seconds),
    cpuSeconds() {
      const { user, system } = cpuUsage();
      return (user + system) / 1e6;
    },
  };
  const interpreter = new Interpreter(python, grader, task.setup);
  while (true) {
    interpreter.reset();
    const status = await interpreter.runOnNewStack("serve");
    const ending = Int32Array.of(status, interpreter.usedBytes >>> 20, interpreter.canReset);
    send(ENDED, new Uint8Array(ending.buffer));
    while (receive()[0] !== REQUEST); // An empty request asks for the next child.
  }
}

await (task.script ? runScript : serveChildren)(await loadRuntime());
exit(0);
