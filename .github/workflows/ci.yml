name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      matrix:
        python: ["3.10", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run

  laptop:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - name: Check right and wrong work, as a student would
        run: python -m pytest tests/project/test_student_path.py
      - name: Try each guard of the WebAssembly sandbox
        run: tilegrade doctor
      - name: Grade the sample class, and compare it with a native run
        run: python -m pytest tests/sandbox/test_webassembly.py -k sample_class
        env:
          TILEGRADE_WHOLE_CLASS: "1"
