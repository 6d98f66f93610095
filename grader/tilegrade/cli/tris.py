"""`tilegrade tris`: play the game, verify a strategy, or find a perpetual game."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from random import Random, randrange
from typing import NoReturn

import click
from msgspec.structs import replace

from tilegrade.cli import FAULT_IN_WORK
from tilegrade.cli.options import PATH, assignment_option
from tilegrade.cli.tris_screen import Player, keyboard, run_game, watched
from tilegrade.mathematics.tris import GAMES, Board, Game, Move
from tilegrade.mathematics.tris_cycles import find_cycle, parse_sequence
from tilegrade.mathematics.tris_proof import MAX_BOARDS, Strategy
from tilegrade.model.calls import CallFailed
from tilegrade.model.errors import InputError
from tilegrade.model.evidence import Finding
from tilegrade.model.text import counted
from tilegrade.reports.terminal_support import Terminal, gallery_lines
from tilegrade.tasks.tris.games import asking, illegal_move, ruling_finding, verify_in_time

MAX_PIECES = 100_000
MAX_LIMIT = 1_000_000
WATCHED_PIECES = 200

game_option = click.option(
    "--game",
    type=click.Choice(list(GAMES), case_sensitive=False),
    default="tris",
    show_default=True,
    callback=lambda _, __, name: GAMES[name],
    help="Monis drops single squares, and Domis dominoes.",
)


@click.group("tris")
def command() -> None:
    """Play Tris, verify a strategy, or find a perpetual game."""


@command.command()
@click.option("--strategy", "path", type=PATH, metavar="FILE", help="Watch this file's tris_move.")
@click.option("--random", "at_random", is_flag=True, help="Watch random moves.")
@click.option("--seed", type=click.IntRange(0), help="The same seed deals the same pieces.")
@click.option("--sequence", metavar="DIGITS", help="Deal these pieces again and again: 122.")
@click.option(
    "--pieces",
    "most",
    type=click.IntRange(1, MAX_PIECES),
    help=f"Stop after this many. When watching, the default is {WATCHED_PIECES}.",
)
@click.option(
    "--delay",
    type=click.FloatRange(0, 10),
    default=0.15,
    show_default=True,
    help="Seconds for each move that you watch.",
)
@game_option
@assignment_option
def play(
    path: Path | None,
    at_random: bool,
    seed: int | None,
    sequence: str | None,
    most: int | None,
    delay: float,
    game: Game,
    assignment_folder: Path | None,
) -> None:
    """Play from the keyboard, or watch a strategy play."""
    if path and at_random:
        raise InputError("Choose one of --strategy and --random.")
    seed = randrange(10**6) if seed is None else seed
    pieces = game.random_pieces(seed) if sequence is None else cycle(parse_sequence(sequence, game))
    title = f"{game.name}, " + (f"seed {seed}" if sequence is None else f"sequence {sequence}")

    def watch(player: Player) -> None:
        dealt = islice(pieces, most or WATCHED_PIECES)
        run_game(game, title, dealt, watched(player, delay))

    if path:
        with _strategy(path, game, assignment_folder) as strategy:
            watch(lambda screen: _legal_move(strategy, game, screen.board, screen.piece))
    elif at_random:
        chance = Random(f"moves {seed}")
        watch(lambda screen: chance.choice(game.moves(screen.piece)))
    else:
        with keyboard() as player:
            run_game(game, title, islice(pieces, most), player)


@command.command("verify")
@click.argument("path", metavar="FILE", type=PATH)
@click.option(
    "--limit",
    type=click.IntRange(1, MAX_LIMIT),
    default=MAX_BOARDS,
    show_default=True,
    help="Give up on a proof past this many boards.",
)
@game_option
@assignment_option
def verify_strategy(path: Path, limit: int, game: Game, assignment_folder: Path | None) -> None:
    """Prove or refute that FILE's tris_move survives every sequence.

    The exit status is 0 only for a proof.
    """
    with _strategy(path, game, assignment_folder) as strategy:
        ruling = verify_in_time(strategy, game, limit)
    finding = ruling_finding(ruling, game, limit)
    if not finding:
        click.echo(
            "Proved: this strategy survives every sequence of pieces.\n"
            f"It stays within a closed set of {ruling.boards:,} boards, at most "
            f"{counted(ruling.height, 'row')} high.\n"
            "The set holds the empty board, and from each of its boards every piece is\n"
            "played to another of them. By induction, no game ever leaves the set."
        )
        return
    if ruling.verdict != "inconsistent":
        _replay(game, ruling.pieces, ruling.moves)
    _fail(Finding(finding.problem, finding.hint))


@command.command("cycle")
@click.argument("sequence")
@game_option
def perpetual_game(sequence: str, game: Game) -> None:
    """Find the shortest perpetual game for a repeating SEQUENCE, such as 122."""
    found = find_cycle(parse_sequence(sequence, game), game)
    _replay(game, found.pieces, found.moves)
    length = len(found.moves)
    click.echo(
        f"After {length} pieces the board is empty and the sequence starts again,\n"
        "so these moves, as (orientation, column), can be repeated for ever."
    )
    if found.least == length:
        click.echo(f"This is the shortest: no game does that in fewer than {length} pieces.")
    else:
        click.echo(
            f"It takes at least {found.least} pieces, but the search for fewer was cut short."
        )


@contextmanager
def _strategy(path: Path, game: Game, assignment_folder: Path | None) -> Iterator[Strategy]:
    """The file's `tris_move`, run in the sandbox under the part's limits, even if it is off."""
    from tilegrade.assignment.folder import BUILT_IN, SETTINGS_FILE, load_assignment
    from tilegrade.examine.caller import Caller
    from tilegrade.examine.loading import Loader
    from tilegrade.examine.notes import loading_notes
    from tilegrade.intake.source import read_source
    from tilegrade.kinds.task.loading import load_part
    from tilegrade.sandbox.runner import Sandbox

    assignment, source = load_assignment(assignment_folder), read_source(path)
    own = assignment.settings.parts.get("tris") or load_assignment(BUILT_IN).settings.parts["tris"]
    part = load_part("tris", replace(own, task="tris"), assignment.folder / SETTINGS_FILE)
    with (
        Sandbox(assignment.settings.limits) as sandbox,
        Caller(Loader(source, replace(assignment, parts=(part,)), sandbox), part) as caller,
    ):
        try:
            yield asking(caller.ask, game)
        except CallFailed as stopped:
            for note in loading_notes(caller.loader):
                click.echo(f"Note: {note.message}")
            _fail(caller.explain(stopped))


def _legal_move(strategy: Strategy, game: Game, board: Board, piece: int) -> Move:
    (answer,) = strategy([(board, piece)])
    return game.as_move(piece, answer) or _fail(illegal_move((board, piece), answer, game))


def _replay(game: Game, pieces: Sequence[int], moves: Sequence[Move]) -> None:
    """Prints each move as it lands, with the new piece drawn as @@."""
    marks = {None: " .", 0: "[]", 1: "@@"}
    drawings = (
        [
            picture.caption,
            *(f"|{''.join(marks[square] for square in row)}|" for row in picture.pieces),
            f"+{'--' * game.width}+",
        ]
        for picture in game.replay(pieces, moves)
    )
    for line in gallery_lines(drawings):
        click.echo(line)


def _fail(finding: Finding) -> NoReturn:
    from tilegrade.reports.terminal import finding_text

    click.echo(finding_text(finding, Terminal.of(sys.stdout)))
    raise click.exceptions.Exit(FAULT_IN_WORK)
