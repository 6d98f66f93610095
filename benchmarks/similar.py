"""Plants edited copies in classes, and counts how many each similarity tool ranks near the top.

Each FOLDER holds a `submissions.zip` of one-file programs, of which those named
`right*` are used. With no folder, the programs are invented tiling solutions. compare50 and
copydetect take part if they are installed.
"""

import argparse
import ast
import sys
import tempfile
import time
import zipfile
from collections import Counter
from importlib.util import find_spec
from itertools import combinations, islice
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from invented_solutions import invented_solution

from similarity.disguises import disguised
from similarity.rewrites import rewritten
from support import script
from tilegrade.similarity import Comparison

COPIES = 10  # In each class.
TOP = 20  # A copy is found if its pair is among this many.
DISGUISES = {
    "renamed": lambda text, random: disguised(text, random, edits=0),
    "reworded": lambda text, random: disguised(text, random, edits=0.5),
    "rewritten": lambda text, random: rewritten(text, random, share=0.3),
    "heavily": lambda text, random: rewritten(text, random, share=0.7),
}


def real_programs(folder):
    """The right programs, and of those with one set of names (one student's attempts) only one."""
    with zipfile.ZipFile(folder / "submissions.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.startswith("right"))
        texts = [archive.read(name).decode() for name in names if name.endswith(".py")]
    return list({_names(text): text for text in texts}.values())


def _names(text):
    return frozenset(node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name))


def honest_class(pools, size, random):
    """With several pools, each student answers one question from each."""
    if not pools:
        return [invented_solution(random) for _ in range(size)]
    answers = [random.sample(pool, size) for pool in pools]
    return ["\n\n".join(own) for own in zip(*answers, strict=True)]


def planted_class(honest, disguise, random):
    """Originals come from the longer half: a copy of the usual five lines leaves no evidence."""
    files = {f"s{number}": text for number, text in enumerate(honest)}
    by_length = sorted(files, key=lambda name: len(list(ast.walk(ast.parse(files[name])))))
    originals = random.sample(by_length[len(files) // 2 :], COPIES)
    files |= {f"copy-{name}": disguise(files[name], random) for name in originals}
    return files, {frozenset((name, f"copy-{name}")) for name in originals}


def tilegrade(files, folder):
    comparison = Comparison({name: script(text) for name, text in files.items()}, script(""))
    yield "tilegrade", [pair.students for pair in comparison.pairs()]


def compare50(files, folder):
    """Its `structure` pass, by which it ranks: as shipped, and with shorter matches allowed."""
    import compare50 as tool
    from compare50 import _api, _data, comparators, passes

    _api.Executor = _api.FauxExecutor
    preprocessor = _data.Preprocessor(passes.structure.preprocessors)
    submissions = [
        tool.Submission(folder / name, ["answer.py"], preprocessor=preprocessor) for name in files
    ]
    for length, guarantee in ((25, 35), (15, 15), (10, 10), (6, 6), (4, 4)):
        with _api.progress_bar("", disable=True):
            scores = comparators.Winnowing(length, guarantee).score(submissions, [], set())
        ranked = sorted(scores, reverse=True)
        yield f"compare50 k={length}", [(s.sub_a.path.name, s.sub_b.path.name) for s in ranked]


def copydetect(files, folder):
    """It gives each file's matched share. Its report ranks by the larger of the two."""
    from copydetect import CodeFingerprint, compare_files

    for length in (25, 15, 10):
        prints = {n: CodeFingerprint(str(folder / n / "answer.py"), length, 1) for n in files}
        shares = {(a, b): compare_files(prints[a], prints[b])[1] for a, b in combinations(files, 2)}
        for rule in (max, min):
            ranked = sorted((rule(both), pair) for pair, both in shares.items())
            yield f"copydetect k={length} {rule.__name__}", [pair for _, pair in reversed(ranked)]


def first_pairs(ranked):
    """Two copies share the disguise's own padding, so a pair of copies is no tool's mistake."""
    pairs = (pair for pair in ranked if not all(name.startswith("copy-") for name in pair))
    return map(frozenset, islice(pairs, TOP))


def found_by_each(files, planted, tools):
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in files.items():
            Path(scratch, name).mkdir()
            Path(scratch, name, "answer.py").write_text(text, encoding="utf-8")
        return {
            label: len(planted & set(first_pairs(ranked)))
            for tool in tools
            for label, ranked in tool(files, Path(scratch))
        }


def above_noise(files, planted):
    """How many planted pairs, and how many pairs of the class's own, the page could show."""
    comparison = Comparison({name: script(text) for name, text in files.items()}, script(""))
    pairs = [pair.students for pair in comparison.pairs() if not comparison.is_noise(pair)]
    own = [pair for pair in pairs if not any(name.startswith("copy-") for name in pair)]
    return {
        "planted pairs shown": len(planted & set(map(frozenset, pairs))),
        "own pairs shown": len(own),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", metavar="FOLDER", nargs="*", type=Path)
    parser.add_argument("--students", type=int, default=100, help="before copies are added")
    parser.add_argument("--classes", type=int, default=3, help="for each kind of disguise")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--time", action="store_true", help="only time tilegrade on one class")
    parser.add_argument("--noise", action="store_true", help="count the pairs that are not noise")
    options = parser.parse_args()
    pools = [real_programs(folder) for folder in options.folders]
    if options.time:
        honest = honest_class(pools, options.students, Random(options.seed))
        start = time.process_time()
        list(tilegrade({f"s{number}": text for number, text in enumerate(honest)}, None))
        print(f"{len(honest)} students: {time.process_time() - start:.2f} s of CPU")
        return

    tools = [tilegrade, *(tool for tool in (compare50, copydetect) if find_spec(tool.__name__))]
    found = {kind: Counter() for kind in DISGUISES}
    for kind, disguise in DISGUISES.items():
        for number in range(options.classes):
            random = Random(f"{options.seed} {kind} {number}")
            honest = honest_class(pools, options.students, random)
            case = planted_class(honest, disguise, random)
            found[kind].update(above_noise(*case) if options.noise else found_by_each(*case, tools))
    print(f"{COPIES * options.classes} copies of each kind, in {options.classes} classes")
    print(" " * 22, *(f"{kind:>10}" for kind in (*found, "all")))
    for label in found["renamed"]:
        counts = [tally[label] for tally in found.values()]
        print(f"{label:22}", *(f"{count:10}" for count in (*counts, sum(counts))))


if __name__ == "__main__":
    main()
