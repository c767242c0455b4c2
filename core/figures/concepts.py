"""For each concept, the features that set its highest rows apart from its lowest."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from voten.data.encoding import Encoding, Feature
from voten.figures.canvas import NEGATIVE, PALE, POSITIVE, canvas, shorten
from voten.metrics import Array
from voten.voting.explain.concepts import Concept

FEATURES, LEVELS, BINS = 4, 6, 24
GROUPS = {"all rows": PALE, "where the concept raises the outcome most": POSITIVE, "where it lowers it most": NEGATIVE}


def draw_concepts(concepts: list[Concept], encoding: Encoding, rows: Array, title: str, path: Path) -> None:
    columns = min(FEATURES, max(len(concept.contrasts) for concept in concepts))
    with canvas(path, title, max(7, 3.7 * columns), 2.2 * len(concepts) + 0.8) as figure:
        for strip, concept in zip(figure.subfigures(len(concepts), squeeze=False)[:, 0], concepts, strict=True):
            outcome = f" (outcome: {shorten(encoding.outputs[concept.output])})" if len(encoding.outputs) > 1 else ""
            strip.suptitle(f"{concept.name}{outcome}: {shorten(concept.description, 150)}", x=0.01, ha="left", size=10)
            for place, contrast in enumerate(concept.contrasts[:columns], 1):
                axes = strip.add_subplot(1, columns, place)
                feature, column = encoding.features[contrast.feature], rows[:, contrast.feature]
                groups = [column, column[concept.highest.numpy()], column[concept.lowest.numpy()]]
                (_draw_numbers if feature.kind == "numeric" else _draw_levels)(axes, feature, groups)
                axes.set_xlabel(f"{shorten(feature.name, 34)} (separation {contrast.separation:.2f})", size=8)
                axes.yaxis.set_major_formatter("{x:.0%}")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def _draw_numbers(axes: Axes, feature: Feature, groups: list[Array]) -> None:
    finite = groups[0][np.isfinite(groups[0])].astype(float)
    edges = np.histogram_bin_edges(np.quantile(finite, [0.001, 0.999]) if len(finite) else [0], BINS)
    for number, (group, (label, colour)) in enumerate(zip(groups, GROUPS.items(), strict=True)):
        shares = np.histogram(group[~np.isnan(group)].clip(edges[0], edges[-1]), edges)[0] / len(group)
        axes.stairs(shares, edges, fill=not number, color=colour, linewidth=1.5, label=label)
    if feature.missing:
        axes.set_title(
            "missing: {:.0%} of all, {:.0%} of raised, {:.0%} of lowered".format(*(np.isnan(x).mean() for x in groups)),
            size=7,
        )


def _draw_levels(axes: Axes, feature: Feature, groups: list[Array]) -> None:
    names = [*feature.levels, "(missing)", "(new)"]  # a new level has the number -1
    codes = [np.nan_to_num(group, nan=len(feature.levels)).astype(int) % len(names) for group in groups]
    shares = np.array([np.bincount(group, minlength=len(names)) / len(group) for group in codes])
    shown = [n for n in np.argsort(-shares[1:].max(0), kind="stable")[:LEVELS] if shares[0, n]]
    for number, (label, colour) in enumerate(GROUPS.items()):
        axes.bar(np.arange(len(shown)) + 0.27 * (number - 1), shares[number, shown], 0.27, color=colour, label=label)
    axes.set_xticks(range(len(shown)), [shorten(names[n], 18) for n in shown], rotation=20, ha="right", size=7)
