"""Tables of text as Markdown and LaTeX."""

import re

import pandas as pd

from voten.names import visible

LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "²": "$^2$",
}


def _lines(frame: pd.DataFrame) -> list[list[str]]:
    return [[" ".join(visible(str(cell)).split()) for cell in row] for row in [frame.columns, *frame.to_numpy()]]


def markdown(frame: pd.DataFrame) -> str:
    special = re.compile(r"[\\`*|<>\[\]$&~]|\b_|_\b")
    header, *rows = ("| " + " | ".join(special.sub(r"\\\g<0>", cell) for cell in row) + " |" for row in _lines(frame))
    return "\n".join([header, "|" + "---|" * len(frame.columns), *rows, ""])


def latex(frame: pd.DataFrame) -> str:
    """It needs the package booktabs."""
    header, *rows = (" & ".join(cell.translate(str.maketrans(LATEX)) for cell in row) + r" \\" for row in _lines(frame))
    begin = r"\begin{tabular}{" + "l" * len(frame.columns) + "}"
    return "\n".join([begin, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])


MARKUPS = {".md": markdown, ".tex": latex}
