"""Plays a submission's `tris_move`, one piece at a time, and words what went wrong."""

from collections.abc import Iterable, Sequence

from tilegrade.mathematics.tris import EMPTY, TRIS, Game, Move
from tilegrade.mathematics.tris_proof import MAX_BOARDS, Position, Ruling, Strategy, verify
from tilegrade.tasks import Ask, Call, CallFailed, Case, FailureKind, Finding, brief, shorten

_LOSS_HINT = "Look for the first move that covers an empty square, which keeps a row from clearing."


def move_call(position: Position, game: Game = TRIS) -> Call:
    return Call("tris_move", (game.rows(position[0]), position[1]))


def asking(ask: Ask, game: Game = TRIS) -> Strategy:
    return lambda positions: ask([move_call(position, game) for position in positions])


def play_pieces(pieces: Iterable[int], ask: Ask, name: str) -> Finding | None:
    board = EMPTY
    played: list[int] = []
    moves: list[Move] = []
    for piece in pieces:
        (answer,) = ask([move_call((board, piece))])
        move = TRIS.as_move(piece, answer)
        if move is None:
            return illegal_move((board, piece), answer)
        played.append(piece)
        moves.append(move)
        after = TRIS.drop(board, piece, move)
        if after is None:
            return _loss(f"With {name}, piece number {len(moves)}", played, moves, TRIS)
        board = after
    return None


def play_every_sequence(_: Case, ask: Ask) -> Finding | None:
    return ruling_finding(verify_in_time(asking(ask)))


def verify_in_time(strategy: Strategy, game: Game = TRIS, limit: int = MAX_BOARDS) -> Ruling:
    """Running out of the part's time refutes nothing. It is undecided, with no boards counted."""
    try:
        return verify(strategy, game, limit)
    except CallFailed as stopped:
        if stopped.stop.kind is not FailureKind.BUDGET:
            raise
    return Ruling("undecided", boards=0, height=0)


def ruling_finding(ruling: Ruling, game: Game = TRIS, limit: int = MAX_BOARDS) -> Finding | None:
    if ruling.verdict == "proved":
        return None
    if ruling.position is None:
        if not ruling.boards:
            return _undecided("the time that the assignment allows ran out")
        return _undecided(f"it reaches more than {limit:,} different boards, which is the limit")
    if ruling.verdict == "illegal":
        return illegal_move(ruling.position, ruling.answers[0], game)
    if ruling.verdict == "inconsistent":
        first, second = (brief(answer, 40) for answer in ruling.answers)
        return Finding(
            f"{move_call(ruling.position, game)} returned {first} once and {second} later. "
            "A strategy that answers one position in two ways proves nothing.",
            "Choose from the rows and the piece alone: no random choice, and no memory of moves.",
            "inconsistent-moves",
        )
    sequence = shorten("".join(map(str, ruling.pieces)), 400)
    which = "The shortest losing" if ruling.is_shortest else "There may be shorter, but one losing"
    opening = f"{which} sequence is {sequence}. Piece number {len(ruling.pieces)}"
    return _loss(opening, ruling.pieces, ruling.moves, game)


def _undecided(reason: str) -> Finding:
    return Finding(
        f"Undecided. No sequence was found that beats your strategy, but {reason}.",
        "A strategy that keeps the stack low reaches few boards, so all of them can be checked.",
        undecided=True,
    )


def illegal_move(position: Position, answer: object, game: Game = TRIS) -> Finding:
    piece = position[1]
    last_columns = dict(game.moves(piece))
    choices = "; ".join(f"{turn} in columns 0 to {last}" for turn, last in last_columns.items())
    return Finding(
        f"{move_call(position, game)} returned {brief(answer, 60)}, which is not a legal move.",
        f"Return two ints, (orientation, column). A {game.pieces[piece].name} has these "
        f"orientations: {choices}.",
        "no-return" if answer is None else "illegal-move",
    )


def _loss(opening: str, pieces: Sequence[int], moves: Sequence[Move], game: Game) -> Finding:
    return Finding(
        f"{opening} comes to rest above the top, as the board is {game.height} rows high.",
        _LOSS_HINT,
        "stack-too-high",
        tuple(game.replay(pieces, moves, first=len(moves) - 1)),
    )
