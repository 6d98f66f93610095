// A child's folder, in Pyodide's file system: the only place to write, capped, and restorable.

const ACCESS_DENIED = 2, NO_SPACE = 51; // Emscripten's numbers for EACCES and ENOSPC.

export class Folder {
  #FS; #limits;
  #nodes = new Set(); // The folder, and all that was made in it. Some may since have gone.
  #bytes = 0; // What those hold, or more.

  /** Takes over the file system, so mount all else first. */
  constructor(FS, { top, ...limits }) {
    [this.#FS, this.#limits] = [FS, limits];
    FS.mkdirTree(top);
    this.#nodes.add(FS.lookupPath(top).node);
    const { MEMFS } = FS.filesystems, { createNode, resizeFileStorage } = MEMFS;
    const fileOperations = MEMFS.ops_table.file.stream, { write } = fileOperations;
    MEMFS.createNode = (parent, ...details) => {
      this.#makeRoom(parent, 0, 1);
      const node = createNode(parent, ...details);
      this.#nodes.add(node);
      return node;
    };
    MEMFS.resizeFileStorage = (node, size) => {
      this.#makeRoom(node, size - node.usedBytes, 0);
      resizeFileStorage(node, size);
    };
    fileOperations.write = (stream, memory, offset, length, position) => {
      this.#makeRoom(stream.node, position + length - stream.node.usedBytes, 0);
      return write(stream, memory, offset, length, position);
    };
  }

  /** Gives a function that puts back every file, and every descriptor, as it is now. */
  save() {
    const FS = this.#FS;
    this.#recount();
    const nodes = Array.from(this.#nodes, (node) => [node, copyOf(node)]);
    const streams = FS.streams.map((stream) => stream && [stream, { ...stream.shared }]);
    const [names, workingFolder, bytes] = [FS.nameTable.slice(), FS.currentPath, this.#bytes];
    return () => {
      this.#nodes = new Set(nodes.map(([node, saved]) => Object.assign(node, copyOf(saved))));
      FS.streams = streams.map((saved, fd) => {
        return saved && (Object.assign(saved[0].shared, saved[1]), Object.assign(saved[0], { fd }));
      });
      [FS.nameTable, FS.currentPath, this.#bytes] = [names.slice(), workingFolder, bytes];
    };
  }

  #makeRoom(node, bytes, entries) {
    const { most_bytes, most_entries } = this.#limits, growth = Math.max(bytes, 0);
    const fits = () => this.#bytes + growth <= most_bytes && this.#nodes.size + entries <= most_entries;
    if (!this.#nodes.has(node)) throw new this.#FS.ErrnoError(ACCESS_DENIED);
    if (!fits()) this.#recount();
    if (!fits()) throw new this.#FS.ErrnoError(NO_SPACE);
    this.#bytes += growth;
  }

  /** A file that is deleted counts for as long as it is open. */
  #recount() {
    const open = new Set(this.#FS.streams.map((stream) => stream?.node));
    this.#bytes = 0;
    for (const node of this.#nodes) {
      if (node.parent.contents[node.name] === node || open.has(node)) this.#bytes += node.usedBytes ?? 0;
      else this.#nodes.delete(node);
    }
  }
}

function copyOf(node) {
  const { contents } = node;
  return { ...node, contents: ArrayBuffer.isView(contents) ? contents.slice() : { ...contents } };
}
