import numpy as np


def build(size, r, c, free):
    if size == 2:
        block = np.full((2, 2), free)
        block[r, c] = 0
        return block, free + 1
    h = size // 2
    holes = [(h - 1, h - 1), (h - 1, 0), (0, h - 1), (0, 0)]
    own = (r >= h) * 2 + (c >= h)
    holes[own] = (r % h, c % h)
    nw, free = build(h, *holes[0], free)
    ne, free = build(h, *holes[1], free)
    sw, free = build(h, *holes[2], free)
    se, free = build(h, *holes[3], free)
    whole = np.block([[nw, ne], [sw, se]])
    for i in range(4):
        if i != own:
            whole[h - 1 + i // 2, h - 1 + i % 2] = free
    return whole, free + 1


def triominoes(n, removed_row=0, removed_column=0):
    return build(2**n, removed_row, removed_column, 1)[0].tolist()
