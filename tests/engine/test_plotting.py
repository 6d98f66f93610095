"""Plotting inside the function costs nothing, and hides no real fault."""

import pytest

from support import PLAIN, plain_with

IMPORTS = """\
import random
import numpy as np
import matplotlib.pyplot as plt
import matplotlib.colors as mcolors
"""
PLOTS = {
    "index": "names = list(mcolors.CSS4_COLORS)\nplt.title(names[7])",
    "sample": "colours = random.sample(list(mcolors.XKCD_COLORS.values()), 20)\ncolours[3]",
    "stack": "colours = np.vstack([[0, 0, 0, 1], plt.cm.tab20(np.linspace(0, 1, 20))])",
    "pixel": "image = np.zeros((2, 2, 3))\nimage[0, 1] = plt.get_cmap('jet')(3)[:3]",
    "axes": "_, axes = plt.subplots(1, 2)\naxes = np.array(axes).flatten()\naxes[1].plot()",
    "star": "*rgb, alpha = plt.cm.jet(0.5)\nr, g, b = rgb\nround(r), abs(g)",
    "isinstance": "if not isinstance(plt.gca(), plt.Axes): raise ValueError",
    "append": "kept = []\nfor colour in plt.cm.Set3.colors: kept.append(colour)\nface = kept[5]",
    "next": "colours = iter(plt.cm.jet([1, 2]))\nfor _ in range(2): colour = next(colours)",
    "parameter": "def paint(colours): return colours[4]\npaint(list(plt.cm.Set3(1)))",
    "attribute": """
class View:
    def __init__(self): self.colours = list(plt.cm.tab10(1))
    def show(self): colour = self.colours[9]
View().show()""",
}


@pytest.mark.parametrize("plot", PLOTS)
def test_working_on_what_a_plot_gave_costs_nothing(plot, quick_check):
    result = quick_check(IMPORTS + plain_with(PLOTS[plot]))
    assert (result.score, [note.kind for note in result.notes]) == (100, ["plots"])


def test_palette_made_at_the_top_level_can_be_used(quick_check):
    palette = "PALETTE = np.array(plt.cm.tab20.colors)\n"
    assert quick_check(IMPORTS + palette + plain_with("plt.imshow(PALETTE[[3]])")).score == 100


@pytest.mark.parametrize(
    ("lines", "line"),
    [
        ("def step(): return [][1]\nplt.imshow(step())", 6),
        ("def step(a, b): pass\nstep(plt.gca())", 7),
        ("for c in plt.cm.Set3.colors: pass\nc = 3\nn = [1][c]", 8),
    ],
    ids=["in their function", "in calling it", "a name used twice"],
)
def test_real_crash_beside_a_plot_is_still_reported(lines, line, quick_check):
    result = quick_check(IMPORTS + plain_with(lines))
    assert (result.score, result.first_failure.finding.frames[-1].place.line) == (0, line)


@pytest.mark.parametrize("opening", ["from pylab import *", "%pylab inline"])
def test_numpy_from_pylab_is_real(opening, quick_check):
    solution = PLAIN.replace("2**n", "int(power(2, np.int64(n))); imshow(zeros((2, 2)))")
    assert quick_check(f"{opening}\n{solution}").score == 100


@pytest.mark.parametrize(
    "plot",
    [
        "c = plt.cm.tab20(1)",
        "image = [0]; image[0] = plt.cm.tab20(1)",
        "colour = list(plt.cm.tab20.colors)[7]",
    ],
    ids=["named like an index", "stored in a list", "that crashes"],
)
def test_a_plot_value_does_not_keep_a_flood_of_prints_in(plot, quick_check):
    lines = f"    {plot}\n    print('x' * 100_000)\n    half = "
    result = quick_check(IMPORTS + PLAIN.replace("    half = ", lines))

    assert result.score == 100
    assert "slow-output" in [note.kind for note in result.notes]
