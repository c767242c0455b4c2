"""Decision trees and random forests: fitted by scikit-learn, and kept as plain arrays of nodes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from voten.baselines.bins import Bins
from voten.compiled.jit import share_of, threaded
from voten.config.schema import TreesConfig
from voten.data.dataset import Dataset, Rows
from voten.data.encoding import Encoding
from voten.metrics import Array
from voten.progress import Progress

LEAST_CHANCE = 1e-4  # a pure leaf would otherwise give an infinite log loss
BORDERS = 1000


@dataclass(frozen=True)
class Trees:
    """A branch that is 0 or more leads to that node, and one below 0 to the leaf `~branch`."""

    roots: Array  # [tree]: branches
    branches: Array  # [node, 3]: for a value up to the threshold, for one above it, and for a missing one
    features: Array  # [node]
    thresholds: Array  # [node]
    leaves: Array  # [leaf, class]: shares; or [leaf, 1], a quantity
    ranks: Array  # [feature, level]: the number that stands for each level; all NaN for a numeric feature

    def __post_init__(self) -> None:
        nodes, every = len(self.branches), np.concatenate([self.roots, self.branches.flatten()])
        forward = (self.branches < 0) | (self.branches > np.arange(nodes)[:, None])
        inside = (self.features >= 0) & (self.features < len(self.ranks))
        shaped = self.branches.shape == (nodes, 3) and self.features.shape == self.thresholds.shape == (nodes,)
        if not (shaped and forward.all() and inside.all() and -len(self.leaves) <= every.min() <= every.max() < nodes):
            raise ValueError("the nodes do not form trees")

    @property
    def size(self) -> int:
        return len(self.branches) + len(self.leaves)

    def logits(self, values: Array) -> Array:
        out = np.zeros((len(values), self.leaves.shape[1]))
        nodes = self.roots, self.branches, self.features, self.thresholds, self.leaves
        _add_leaves(out, ordinal(values, self.ranks), *nodes)
        out /= len(self.roots)
        return np.log(out.clip(min=LEAST_CHANCE)) if out.shape[1] > 1 else out


@threaded
def _add_leaves(
    thread: int,
    threads: int,
    out: Array,
    values: Array,
    roots: Array,
    branches: Array,
    features: Array,
    thresholds: Array,
    leaves: Array,
) -> None:
    for root in roots:
        for row in range(*share_of(len(values), thread, threads)):
            node = root
            while node >= 0:
                value = values[row, features[node]]
                node = branches[node, 2 if np.isnan(value) else 1 if value > thresholds[node] else 0]
            for output in range(out.shape[1]):
                out[row, output] += leaves[~node, output]


def fit_trees(data: Dataset, config: TreesConfig, seed: int, progress: Progress) -> Trees:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor  # slow to import

    rows, classes = data.splits["train"], len(data.encoding.classes)
    ranks, threads = _level_ranks(rows, data.encoding), torch.get_num_threads()
    forest = (RandomForestClassifier if classes else RandomForestRegressor)(
        max_depth=config.depth,
        min_samples_leaf=max(config.least_leaf_rows, data.encoding.rarest),
        max_features=config.feature_share,
        bootstrap=config.trees > 1,
        warm_start=True,
        n_jobs=threads,
        random_state=seed % 2**32,
    )
    values = ordinal(rows.values, ranks)
    categorical = [column for column, count in enumerate(data.encoding.level_counts) if count is not None]
    bins = Bins.of(values, categorical, BORDERS, data.encoding.rarest)
    values = bins.numbers(values)
    for count in [*range(4 * threads, config.trees, 4 * threads), config.trees]:
        forest.set_params(n_estimators=count).fit(values, rows.labels, rows.weights)
        progress.update("Growing trees", count, config.trees)
    trees = from_scikit_learn(forest, ranks, classes)
    thresholds = bins.thresholds(trees.features, trees.thresholds)
    return replace(trees, thresholds=thresholds)


def from_scikit_learn(forest: Any, ranks: Array, classes: int) -> Trees:
    roots, parts, nodes, leaves = [], [], 0, 0
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        leaf = tree.children_left < 0
        branch = np.where(leaf, ~(leaves + leaf.cumsum() - 1), nodes + (~leaf).cumsum() - 1).astype(np.int32)
        left, right = branch[tree.children_left[~leaf]], branch[tree.children_right[~leaf]]
        values = np.zeros((leaf.sum(), classes or 1), np.float32)
        values[:, forest.classes_ if classes else [0]] = tree.value[leaf, 0]
        branches = np.stack([left, right, np.where(tree.missing_go_to_left[~leaf], left, right)], 1)
        parts.append((branches, tree.feature[~leaf].astype(np.int32), tree.threshold[~leaf], values))
        roots.append(branch[0])
        nodes, leaves = nodes + len(branches), leaves + len(values)
    joined = [np.concatenate(part) for part in zip(*parts, strict=True)]
    return Trees(np.array(roots), *joined, ranks=ranks)  # type: ignore[misc]


def _level_ranks(rows: Rows, encoding: Encoding) -> Array:
    """Order each feature's levels by their labels, so that one split can part many levels from many."""
    levels, labels = encoding.level_counts, encoding.objective.targets(rows.labels)
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights.astype(float)
    labels = (labels - (weights[:, None] * labels).mean(0) / weights.mean()) * weights[:, None]
    ranks = np.full((len(levels), max([count or 1 for count in levels])), np.nan, np.float32)
    for feature, count in enumerate(levels):
        if count:
            known = rows.values[:, feature] >= 0
            level = rows.values[known, feature].astype(int)
            sizes = np.bincount(level, weights[known], count).clip(min=1e-12)[:, None]
            means = np.column_stack([np.bincount(level, own, count) for own in labels[known].T]) / sizes
            main_direction = np.linalg.svd(means * np.sqrt(sizes), full_matrices=False).Vh[0]
            ranks[feature, :count] = (means @ main_direction).argsort(stable=True).argsort()
    return ranks


def ordinal(values: Array, ranks: Array) -> Array:
    """Finite numbers, or NaN where a value is missing or a level is new."""
    levels = np.nan_to_num(values).clip(0, ranks.shape[1] - 1).astype(int)
    ranked = np.where(values >= 0, np.take_along_axis(ranks.T, levels, 0), np.nan)
    return np.ascontiguousarray(np.where(np.isnan(ranks[:, 0]), values.clip(-1e30, 1e30), ranked))
