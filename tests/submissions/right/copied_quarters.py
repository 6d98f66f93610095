from itertools import count


def tiled(k, row, column, ids):
    if k == 0:
        return [[0]]
    half = 2 ** (k - 1)
    board = [[0] * (2 * half) for _ in range(2 * half)]
    centre = next(ids)
    for top in (0, half):
        for left in (0, half):
            has_hole = top <= row < top + half and left <= column < left + half
            if has_hole:
                r, c = row - top, column - left
            else:
                r = 0 if top else half - 1
                c = 0 if left else half - 1
            part = tiled(k - 1, r, c, ids)
            for i in range(half):
                for j in range(half):
                    board[top + i][left + j] = part[i][j]
            if not has_hole:
                board[top + r][left + c] = centre
    return board


def triominoes(n, removed_row=0, removed_column=0):
    return tiled(n, removed_row, removed_column, count(1))
