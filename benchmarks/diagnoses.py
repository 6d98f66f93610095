"""Counts the mutants that are told a named cause, and checks each cause without the grader.

Usage: python benchmarks/diagnoses.py [SOLUTION ...]

Mutants run here unguarded, so give it only solutions that you trust.
"""

import multiprocessing
import re
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from fairness.grading import STYLES, tiling_assignment
from support import SUBMISSIONS, script
from tilegrade.cases.drawing import public_plan
from tilegrade.repair.mutants import mutants_of
from tilegrade.scoring.rubric import score_evidence
from tilegrade.workflows.executors import Executor, Job

SMALL = [(n, row, column) for n in (1, 2, 3) for row, column in product(range(2**n), repeat=2)]


def run(text, args):
    """What a fresh copy of the code returns or raises."""
    names = {}
    try:
        exec(text, names)
        return names["triominoes"](*args)
    except Exception as error:
        return error


def is_square(board, n):
    rows = board if isinstance(board, list) else []
    return len(rows) == 2**n and all(isinstance(r, list) and len(r) == 2**n for r in rows)


def groups(board, without=None):
    squares = defaultdict(set)
    for row, column in product(range(len(board)), repeat=2):
        if (row, column) != without:
            squares[board[row][column]].add((row, column))
    return list(squares.values())


def are_ls(squares):
    if not squares:
        return True
    row, column = min(squares)
    blocks = [set(product((row, row + 1), (left, left + 1))) for left in (column - 1, column)]
    pieces = (block - {gap} for block in blocks for gap in block - {(row, column)})
    return any(piece <= squares and are_ls(squares - piece) for piece in pieces)


def covers_the_rest(board, n, *hole):
    return is_square(board, n) and all(len(g) == 3 and are_ls(g) for g in groups(board, hole))


def is_tiling(board, n, *hole):
    return covers_the_rest(board, n, *hole) and {hole} in groups(board)


def has_unfilled_squares(text, args):
    """Starts the board with floats, which can be told from any ID that is written later."""
    marked = re.sub(r"\[(0|None|\(-1\))(\] \*| for)", lambda m: f"[float({m[1]} or 0){m[2]}", text)
    cells = [cell for row in run(marked, args) for cell in row]
    if marked != text:
        return sum(isinstance(cell, float) for cell in cells) > 1
    return "np.zeros" in text and cells.count(0) > 3


def leaves_one_square(text, n):
    boards = [run(text, args) for args in SMALL if args[0] == n]
    holes = product(range(2**n), repeat=2)
    return any(all(is_tiling(board, n, *hole) for board in boards) for hole in holes)


def is_in_line(squares):
    rows, columns = ({square[axis] for square in squares} for axis in (0, 1))
    spans = sorted([max(rows) - min(rows), max(columns) - min(columns)])
    return len(squares) == 3 and spans == [0, 2]


CAUSES = {
    "no-return": lambda text, args: run(text, args) is None,
    "endless-recursion": lambda text, args: isinstance(run(text, args), RecursionError),
    "python-2": lambda text, args: is_tiling(run(text.replace(" / ", " // "), args), *args),
    "wrong-size": lambda text, args: (
        any(
            isinstance(board := run(text, (n, 0, 0)), list) and not is_square(board, n)
            for n in range(1, 5)
        )
        or (isinstance(board := run(text, args), list) and not is_square(board, args[0]))
    ),
    "wrong-type": lambda text, args: {type(x) for row in run(text, args) for x in row} != {int},
    "aliased-rows": lambda text, args: len(set(map(id, board := run(text, args)))) < len(board),
    "wrong-default": lambda text, args: (
        is_tiling(run(text, full := (*args, 0, 0)[:3]), *full)
        and not is_tiling(run(text, args), *full)
    ),
    "state-between-calls": lambda text, args: is_tiling(run(text, args), *args),
    "unfilled-squares": has_unfilled_squares,
    "reused-id": lambda text, args: any(
        len(group) > 3 and are_ls(group) for group in groups(run(text, args), args[1:])
    ),
    "straight-triomino": lambda text, args: any(map(is_in_line, groups(run(text, args), args[1:]))),
    "swapped-row-column": lambda text, _: all(
        is_tiling(run(text, (n, r, c)), n, c, r) for n, r, c in SMALL
    ),
    "one-based": lambda text, _: all(
        is_tiling(run(text, (n, r, c)), n, r - 1, c - 1) for n, r, c in SMALL if r and c
    ),
    "ignores-removed-square": lambda text, _: all(leaves_one_square(text, n) for n in (1, 2, 3)),
    "removed-id-reused": lambda text, _: all(covers_the_rest(run(text, a), *a) for a in SMALL),
}


def exit_with_verdict(diagnosis, text, args):
    sys.exit(0 if CAUSES[diagnosis](text, args) else 1)


def is_confirmed(diagnosis, text, args):
    process = multiprocessing.Process(target=exit_with_verdict, args=(diagnosis, text, args))
    process.start()
    process.join(10)
    process.kill()
    return process.exitcode == 0


def main(paths):
    assignment = tiling_assignment(n5=4, n6=1, n7=1, n8=1, n9=1)
    mutants = {
        f"{path.stem}-{number}": mutant
        for path in paths
        for number, mutant in enumerate(
            mutants_of(script(path.read_text()), {"tiling": ["triominoes"]})
        )
        if mutant.parts
    }
    jobs = (Job(key, mutant.source, mutant.parts) for key, mutant in mutants.items())
    plan, kept = public_plan(assignment), Path(tempfile.mkdtemp(prefix="unconfirmed-"))
    named, unconfirmed = Counter(), 0
    with closing(Executor(assignment, None, require_guards=False)) as executor:
        examined = list(executor.run(plan, jobs))
    for key, evidence in examined:
        failure = score_evidence(assignment, evidence, key, None).first_failure
        if failure and failure.part == "tiling":
            diagnosis, text = failure.finding.diagnosis, mutants[key].source.cells[0].text
            named[diagnosis] += 1
            if diagnosis and not is_confirmed(diagnosis, text, failure.call.args):
                unconfirmed += 1
                (kept / f"{key}.py").write_text(text)
                print(f"{kept / key}.py: {diagnosis}? {failure.call}: {mutants[key].after}")
    caught = named.total()
    told = caught - named.pop(None, 0)
    print(f"{len(mutants)} mutants, {caught} caught, {told} named ({told / caught:.0%})")
    print(f"{unconfirmed} named causes were not confirmed; {dict(named.most_common())}")


if __name__ == "__main__":
    main([*map(Path, sys.argv[1:])] or [SUBMISSIONS / "right" / f"{s}.py" for s in STYLES])
