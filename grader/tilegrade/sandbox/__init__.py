"""Runs student code in child processes that are confined, timed and never trusted."""

# The sandboxes, in the order that `grade` prefers them. Each is a module here, with a function
# `open_backend`. This table is all that `--sandbox`, `grade` and `doctor` know of them.
KINDS = {"kernel": "under the kernel's guards", "wasm": "in WebAssembly"}
