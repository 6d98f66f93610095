"""The WebAssembly back end: Python is Pyodide, in a Deno process that has no permissions."""
