"""What every figure shares: colours, fonts, and saving."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.text import Text

from voten.errors import VotenError
from voten.files import replacing
from voten.names import visible

FORMATS = ("png", "svg", "pdf")

# Okabe and Ito's colours, which colour-blind readers can tell apart.
POSITIVE, NEGATIVE, NEUTRAL, PALE = "#D55E00", "#0072B2", "#555555", "#D9D9D9"
SERIES = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
DIVERGING = LinearSegmentedColormap.from_list("diverging", [NEGATIVE, "white", POSITIVE])
SEQUENTIAL = LinearSegmentedColormap.from_list("sequential", [NEGATIVE, "#CC79A7", POSITIVE])

# Tried in turn, where installed, for names in scripts that the first one lacks.
FONTS = [
    "DejaVu Sans",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Nirmala UI",
]
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a `$` in a user's name is a dollar sign
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
TITLE_CHARACTERS = 200  # to a line, before it is wrapped
NO_FEATURES = "This model is a constant: it uses no feature."


def figure_format(path: Path) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise VotenError(f"Cannot tell how to draw {path}. End its name with .png, .svg or .pdf.")
    return kind


@contextmanager
def canvas(path: Path | None, title: str, width: float, height: float) -> Iterator[Figure]:
    """A figure, sized in inches, that is saved at `path`, if there is one, when the block ends."""
    installed = set(font_manager.get_font_names())
    style: dict[Any, Any] = STYLE | {"font.family": [font for font in FONTS if font in installed]}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # SVG keeps such text whole
        figure = Figure(figsize=(width, height), layout="constrained")
        lines = (shorten(line, TITLE_CHARACTERS) for line in title.split("\n"))
        figure.suptitle("\n".join(lines), fontsize=11, fontweight="bold", wrap=True)
        yield figure
        for text in figure.findobj(Text):
            _keep_as_written(text)
        if path:
            with replacing(path) as scratch:
                figure.savefig(scratch, format=figure_format(path), dpi=130)


def _keep_as_written(text: Text) -> None:
    text.set_text(visible(text.get_text()))
    if text.get_wrap():  # wrapping looks for mathematics whatever `parse_math` says, so it needs matplotlib's escape
        text.set(text=text.get_text().replace("$", r"\$"), parse_math=True)


def shorten(text: str, most: int = 36) -> str:
    """A one-line label. The cut is in the middle, because long names tend to differ at their ends."""
    text = " ".join(visible(text).split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}"


def draw_note(note: str, title: str, path: Path | None) -> Figure:
    """Stands in for a figure when there is nothing to draw."""
    with canvas(path, title, 7, 1.5) as figure:
        figure.text(0.5, 0.4, note, ha="center", wrap=True)
    return figure
