"""Paints over each missing square, and puts it right afterwards."""


def cover(x, y, level, piece, ox, oy, grid):
    if level == 1:
        for i in (0, 1):
            grid[oy + i][ox] = grid[oy + i][ox + 1] = piece
        return piece + 1
    half = 2 ** (level - 1)
    middle = []
    for dy in (0, half):
        for dx in (0, half):
            if dy <= y < dy + half and dx <= x < dx + half:
                inner = (y - dy, x - dx)
            else:
                inner = (0 if dy else half - 1, 0 if dx else half - 1)
                middle.append((oy + dy + inner[0], ox + dx + inner[1]))
            piece = cover(inner[1], inner[0], level - 1, piece, ox + dx, oy + dy, grid)
    for row, column in middle:
        grid[row][column] = piece
    return piece + 1


def triominoes(n, removed_row=0, removed_column=0):
    grid = [[None] * 2**n for _ in range(2**n)]
    cover(removed_column, removed_row, n, 0, 0, 0, grid)
    grid[removed_row][removed_column] = -1
    return grid
