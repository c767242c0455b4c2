"""Targets that mislead: a quantity with wild values, and a count that is taken for classes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from voten.columns.rounding import round_range
from voten.columns.spellings import restored
from voten.config.schema import Config
from voten.data.dataset import Dataset, Rows
from voten.errors import listed
from voten.judging.answers import weights_of
from voten.metrics import Array, effective_rows
from voten.notices.notice import Notice, counted, in_python
from voten.notices.statistics import group_means, looked_at, ranks

GAP, VARIANCE_SHARE = 5, 0.25  # outliers are so much further from the median than the others, and hold this much
MOST_VALUES, MOST_ROWS = 0.05, 0.25  # shares of the rows: one value that stands for "unknown" may fill many
CITED = 5
LEAST_COUNTS = 4  # classes
TREND_SHARE = 0.7


def outliers(data: Dataset, config: Config) -> Iterator[Notice]:
    """The notice is saved with the model. So it says where the values stand, and cites only those that many share."""
    encoding = data.encoding
    if encoding.classes or encoding.loss:  # the other objectives are chosen for such tails
        return
    rows = Rows.joined(*(replace(x, values=x.values[:, :0]) for x in data.splits.values()))
    labels, weights = rows.labels, weights_of(rows)
    wild = _wild(labels.astype(float))
    if not len(wild):
        return
    squares = weights * np.square(labels - np.average(labels, weights=weights))
    share = squares[wild].sum() / squares.sum()
    if share < VARIANCE_SHARE:
        return
    written = partial(_written, offset=encoding.target_offset)
    shared = [written(label) for label, count in Counter(labels[wild]).items() if count >= encoding.rarest]
    where = f": see {listed(dict.fromkeys(data.locate(wild[:CITED].tolist())))}" if data.locate else ""
    what, remedy = counted(len(wild), "wild value"), "drop those rows"
    if shared:
        what += f", such as {shared[0]}"
        remedy = remedy if in_python(config) else f"leave their rows out with --missing {shared[0]}"
    low, high = map(np.float32, round_range(np.delete(labels, wild), encoding.rarest))
    yield Notice(
        kind="outliers",
        message=f"'{encoding.target}' has {what}, with {share:.0%} of its variance{where}. "
        f"All others lie from {written(low)} to {written(high)}. "
        f"Wild values sway the fit or the scores. Correct them, or {remedy}. If they are real, predict the logarithm, "
        "or choose the objective huber, gamma or tweedie.",
    )


def _written(label: np.floating, offset: float) -> str:
    """With the digits that the file has."""
    return restored(str(label).removesuffix(".0"), offset)


def _wild(labels: Array) -> Array:
    """The rows beyond the last wide gap, the furthest first. Those at the median, such as many zeros, do not count."""
    distances = np.abs(labels - np.median(labels))
    order = np.argsort(-distances, kind="stable")[: np.count_nonzero(distances)]
    furthest = distances[order[: 2 + int(MOST_ROWS * len(order))]]
    few = np.cumsum(furthest[:-1] > furthest[1:]) <= 1 + MOST_VALUES * len(order)
    gaps = np.flatnonzero(few & (furthest[:-1] >= GAP * furthest[1:]))
    return order[: gaps[-1] + 1 if len(gaps) else 0]


def count_as_classes(data: Dataset, config: Config) -> Iterator[Notice]:
    encoding, table, rows = data.encoding, config.dataset.table, looked_at(data.splits["train"])
    if not table or table.task != "auto" or encoding.label_type == "str" or len(encoding.classes) < LEAST_COUNTS:
        return
    numbers, labels = np.array(encoding.classes, float), rows.labels
    if np.ptp(numbers) > 3 * len(numbers) * np.diff(numbers).min():  # scattered, as codes are
        return
    columns = [x for x, kind in zip(rows.values.T, encoding.level_counts, strict=True) if (kind or 0) <= 2]
    sizes = np.bincount(labels, weights := weights_of(rows)) * effective_rows(weights) / len(rows)
    if _has_one_peak(sizes) or _trend_share(columns, labels) > TREND_SHARE:
        yield Notice(
            kind="count_as_classes",
            message=f"'{encoding.target}' looks like a count or a rating, from {encoding.classes[0]} to "
            f"{encoding.classes[-1]}, but is taken as {len(numbers)} classes in no order, so a near miss is as wrong "
            "as any. If it is a quantity, add --task regression. --task classification keeps the classes.",
        )


def _has_one_peak(sizes: Array) -> bool:
    """Whether the classes' sizes fall away from the largest to both sides, but for chance, and far."""
    rises = np.diff(sizes) / np.sqrt(sizes[1:] + sizes[:-1] + 1)  # in standard errors
    peak = sizes.argmax()
    return bool((rises[:peak] > -2).all() and (rises[peak:] < 2).all() and sizes.max() >= 5 * max(sizes.min(), 4))


def _trend_share(columns: list[Array], labels: Array) -> float:
    """Of the clear differences between the classes' means of these columns, the share that follows their order."""
    along = between = 0.0
    for column in map(ranks, columns):
        sizes, means, noise = group_means(labels, column)
        spread = (sizes * np.square(means - column.mean())).sum()
        if spread > 5 * len(sizes) * noise and column.var():
            along += np.corrcoef(labels, column)[0, 1] ** 2 * column.var() * len(column)
            between += spread
    return along / between if between else 0.0
