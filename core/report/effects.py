"""The effects and interactions of `voten effects`, and the features' relevance, for the page."""

from typing import Any

import numpy as np

from voten.data.dataset import Rows
from voten.data.encoding import Feature
from voten.metrics import Array
from voten.progress import Progress
from voten.report.page import packed
from voten.runs.voting_run import VotingRun
from voten.voting.explain.effects import Effect, Interaction, model_effects
from voten.voting.explain.explainer import attribute, choose_explainer
from voten.voting.explain.relevance import global_relevance

SAMPLED_FEATURES = 200  # at most, where each effect takes many passes through the network
MAP_POINTS, MAP_CELLS = 24, 300_000  # along a map's side; and in all maps, for all classes
BANDS = 100  # of a coarsened curve, at most
RELEVANCE_ROWS = 2000  # where relevance is not exact, and so is slower

Record = dict[str, Any]


def effects_data(run: VotingRun, least_rows: int, progress: Progress) -> Record:
    """With `least_rows`, no point stands for fewer training rows than that."""
    ranked = global_relevance(run.network)[0].argsort(descending=True, stable=True)
    found = model_effects(run, ranked[:SAMPLED_FEATURES].tolist(), progress)
    interactions, cells = [], 0
    for interaction in found.interactions:
        cells += sum(part.values.size for part in interaction.slices)
        names = [run.encoding.names[feature] for feature in interaction.features]
        interactions.append({"name": interaction.name, "features": names, "shares": interaction.shares.tolist()})
        if cells <= MAP_CELLS and not least_rows:
            interactions[-1] |= _maps(run, interaction)
    return {
        "exact": found.exact,
        "base": (found.base - run.encoding.target_offset).tolist(),
        "rows": found.rows,
        "unexplained": found.unexplained,
        "leftOut": len(ranked) - len(found.effects),
        "effects": [_effect(run, effect, least_rows) for effect in found.effects],
        "interactions": interactions,
    }


def is_whole(feature: Feature, column: Array) -> bool:
    values = feature.decode(feature.on_curve(column))
    return bool((values[np.isfinite(values)] % 1 == 0).all())


def _effect(run: VotingRun, effect: Effect, least_rows: int) -> Record:
    """Its points are the curve's `inputs`, and then the `named` ones: levels, special values, and a missing value."""
    curve, number = effect.curve, run.encoding.names.index(effect.curve.node)
    feature, column = run.encoding.features[number], run.sample["train"].values[:, number].numpy()
    inputs = curve.inputs - feature.offset if feature.kind == "numeric" else np.empty(0)
    named = _named_points(feature, column)
    kept = [place for place, x in enumerate(named) if x["rows"] >= max(1, least_rows)]
    points = _band_means(feature.on_curve(column), least_rows) if least_rows and len(inputs) else inputs

    def at_points(values: Array) -> str:
        along = [np.interp(points, inputs, own[: len(inputs)]) if len(inputs) else inputs for own in values.T]
        return packed(np.vstack([np.transpose(along), values[len(inputs) :][kept]]))

    density = None
    if curve.edges is not None and not least_rows:
        density = {"edges": packed(curve.edges - feature.offset), "counts": curve.counts.tolist()}
    return {
        "feature": number,
        **{name: getattr(feature, name) for name in ("name", "offset", "direction")},
        "shares": effect.shares.tolist(),
        "whole": is_whole(feature, column),
        "ordered": feature.kind == "numeric" or bool(feature.date),
        "linearTo": curve.linear_to,
        "inputs": packed(points),
        "named": [named[place] for place in kept],
        "hidden": sum(0 < x["rows"] < least_rows for x in named),
        "density": density,
        "values": at_points(curve.with_missing()),
        "margins": effect.margin and at_points(effect.margin.with_missing()),
    }


def _named_points(feature: Feature, column: Array) -> list[Record]:
    """In the order of `Curve.with_missing`. A special value's rows are counted in the sample, so they are not shown."""
    levels = zip(feature.levels, feature.counts, strict=True)
    named = [{"label": level, "value": number, "rows": rows} for number, (level, rows) in enumerate(levels)]
    for code in feature.codes.tolist():
        rows = max(1, int((column == code).sum()))
        named.append({"label": feature.show(code), "value": code, "rows": rows, "special": True})
    return [*named, {"label": "(missing)", "value": None, "rows": feature.missing}]


def _band_means(column: Array, least_rows: int) -> Array:
    """The means of successive bands of at least so many rows. Equal values stay together."""
    values = np.sort(column[np.isfinite(column)]).astype(float)
    size, start, means = max(least_rows, len(values) // BANDS), 0, []
    while len(values) - start >= size:
        end = int(np.searchsorted(values, values[start + size - 1], "right"))
        end = end if len(values) - end >= size else len(values)
        means.append(values[start:end].mean())
        start = end
    return np.array(means)


def _maps(run: VotingRun, interaction: Interaction) -> Record:
    features, rows, sides = run.encoding.features, run.sample["train"].values.numpy(), []
    for number, points in zip(interaction.features, interaction.points, strict=False):
        feature = features[number]
        side = {"name": feature.name, "labels": list(map(feature.show, points)), "offset": feature.offset}
        numbers = points.tolist() if feature.kind == "numeric" else None
        sides.append(side | {"numbers": numbers, "whole": is_whole(feature, rows[:, number])})
    slices = [
        {"where": " and ".join(features[x].statement(y) for x, y in part.held.items()), "values": packed(part.values)}
        for part in interaction.slices
    ]
    return {"sides": sides, "supported": interaction.supported.astype(int).tolist(), "slices": slices}


def relevance_data(run: VotingRun, rows: Rows, progress: Progress) -> Record:
    """The mean size of each feature's relevance, as `voten relevance` gives it."""
    explainer, rows = choose_explainer(run), rows if run.glass else rows.spread(run.network.affordable(RELEVANCE_ROWS))
    parts = attribute(run, explainer, [rows], None, progress, len(rows))
    sizes = np.sum([part.relevance.values.abs().sum(0).numpy() for part in parts], 0) / len(rows)
    return {
        "sizes": list(zip(run.encoding.names, sizes.tolist(), strict=True)),
        "rows": len(rows),
        "rule": explainer.rule,
    }
