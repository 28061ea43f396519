"""What all plots share. matplotlib is optional, and is imported only when something is drawn."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lineagec.compiler.atomic import replacing
from lineagec.compiler.errors import Error
from lineagec.compiler.model.names import Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"
# These keep the labels legible in a figure of the default size.
_LONGEST_LABEL = 40
_MOST_TICKS = 12
_CHARACTERS_ACROSS = 50
_LOOK: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "savefig.dpi": 120,
}


def label(text: object) -> str:
    """A user's text as a label: of bounded length, and never read as mathtext or hidden from a legend."""
    line = " ".join(str(text).split())
    if len(line) > _LONGEST_LABEL:
        line = line[: _LONGEST_LABEL - 1] + "…"
    return ("\N{ZERO WIDTH SPACE}" if line.startswith("_") else "") + line.replace("$", r"\$")


def whole_ticks(axis: Axis) -> None:
    """Put ticks at whole numbers only."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def name_ticks(axis: Axis, names: Names) -> None:
    """Label the positions 0, 1, ... along an axis with as many of the names as fit."""
    from matplotlib.ticker import MaxNLocator

    places = MaxNLocator(_MOST_TICKS, integer=True, steps=[1, 2, 5, 10]).tick_values(0, max(1, len(names) - 1))
    ticks = [int(place) for place in places if 0 <= place < len(names)]
    texts = [label(name) for name in names.take(ticks)]
    crowded = axis is axis.axes.xaxis and sum(map(len, texts)) > _CHARACTERS_ACROSS
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if crowded else {}
    axis.set_ticks(ticks, texts, **slant)
    axis.set_label_text(label(", ".join(names.columns)))


@contextmanager
def drawing(
    path: str | os.PathLike[str] | None = None, ax: Axes | None = None, size: tuple[float, float] = (6.4, 3.6)
) -> Iterator[Axes]:
    """Yield axes in the common look: `ax`, or new ones. Afterwards save the figure to `path`, if there is one.

    A figure that goes to a file stays out of pyplot, so it needs no display and leaves no window open.
    """
    try:
        import matplotlib
        from matplotlib.backend_bases import FigureCanvasBase
        from matplotlib.figure import Figure
        from matplotlib.rcsetup import cycler
    except ImportError:
        raise Error("plots need matplotlib; install it with: pip install 'lineagec[plot]'") from None

    formats = FigureCanvasBase.get_supported_filetypes()
    if path is not None and Path(path).suffix[1:].lower() not in formats:
        raise Error(f"cannot tell the format of the picture {os.fspath(path)}; end its name in .png, .svg or .pdf")
    with matplotlib.rc_context(_LOOK | {"axes.prop_cycle": cycler(color=COLOURS)}):
        if ax is None and path is None:
            from matplotlib import pyplot

            ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
        elif ax is None:
            ax = Figure(figsize=size, layout="constrained").add_subplot()
        yield ax
        if path is not None and (figure := ax.get_figure(root=True)) is not None:
            with replacing(path) as draft:
                figure.savefig(draft, format=Path(path).suffix[1:].lower())
