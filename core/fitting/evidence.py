"""How sure a difference in loss is, where rows of one group or of one time share their luck."""

import math

import numpy as np

from voten.data.dataset import Dataset
from voten.data.splitting import blocks_of_time
from voten.metrics import Array

SPELLS = 64  # into which time is cut. Neighbouring times share luck too


def clusters(data: Dataset, split: str) -> Array | None:
    """A number for each row, which those of one group or one spell of time share. None if each row stands alone."""
    if split in data.times:
        return blocks_of_time(data.times[split], SPELLS)
    return data.groups.get(split)


def standard_error(values: Array, clusters: Array | None) -> Array:
    """Of the mean over the last axis, which is of rows. With a single cluster, the rows count as independent."""
    rows = values.shape[-1]
    if clusters is None or (clusters == clusters[0]).all():
        return np.asarray(values.std(-1, dtype=np.float64) / math.sqrt(rows))
    cluster = np.unique(clusters, return_inverse=True)[1]
    sums = np.apply_along_axis(lambda own: np.bincount(cluster, own - own.mean(dtype=np.float64)), -1, values)
    return np.asarray(sums.std(-1, ddof=1) * math.sqrt(sums.shape[-1]) / rows)
