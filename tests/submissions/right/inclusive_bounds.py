board = []
counter = 0


def fill(r1, r2, c1, c2, hole):
    global counter
    if r1 == r2:
        return
    mr = (r1 + r2) // 2
    mc = (c1 + c2) // 2
    holes = {"nw": (mr, mc), "ne": (mr, mc + 1), "sw": (mr + 1, mc), "se": (mr + 1, mc + 1)}
    own = ("n" if hole[0] <= mr else "s") + ("w" if hole[1] <= mc else "e")
    counter += 1
    for name, (r, c) in holes.items():
        if name != own:
            board[r][c] = counter
    holes[own] = hole
    fill(r1, mr, c1, mc, holes["nw"])
    fill(r1, mr, mc + 1, c2, holes["ne"])
    fill(mr + 1, r2, c1, mc, holes["sw"])
    fill(mr + 1, r2, mc + 1, c2, holes["se"])


def triominoes(n, removed_row=0, removed_column=0):
    global board
    last = 2**n - 1
    board = [[0 for _ in range(last + 1)] for _ in range(last + 1)]
    fill(0, last, 0, last, (removed_row, removed_column))
    return board
