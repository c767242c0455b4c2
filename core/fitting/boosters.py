"""The LightGBM models of a teacher. They find what smooth curves miss, such as a spike at one exact value."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from voten.baselines.boosting import NoLightGBMError, Process
from voten.baselines.fast_trees import FastTrees
from voten.config.distilling import BoostersConfig
from voten.fitting.course import BOOSTERS, Course
from voten.fitting.ensemble import Ensemble, member_rows
from voten.fitting.side_by_side import Job, side_by_side
from voten.progress import Progress
from voten.voting.learn.fused.curves import Array


def fit_boosters(course: Course, folds: Array, config: BoostersConfig, progress: Progress) -> Ensemble:
    members = _fit(course, folds, config, config.members, "Boosting", progress)
    return Ensemble(members, [member_rows(folds, number)[1] for number in range(config.members)])


def feature_gains(course: Course, folds: Array, config: BoostersConfig, progress: Progress) -> Array:
    """`[feature]`: how much one booster's splits on each lower its training loss. Without LightGBM, a forest's."""
    try:
        return _fit(course, folds, config, 1, "Choosing features", progress)[0].gains
    except NoLightGBMError:
        from sklearn.ensemble import ExtraTreesRegressor

        forest = ExtraTreesRegressor(max_features=0.1, min_samples_leaf=5, max_depth=12, random_state=0)
        values = np.nan_to_num(course.values, nan=np.nan, posinf=np.nan, neginf=np.nan)
        return np.asarray(forest.fit(values, course.targets.squeeze(), course.weights).feature_importances_)


def _fit(
    course: Course, folds: Array, config: BoostersConfig, count: int, task: str, progress: Progress
) -> list[FastTrees]:
    processes: dict[int, Process] = {}  # one for each thread

    def member(number: int) -> Job[FastTrees]:
        if threading.get_ident() not in processes:
            processes[threading.get_ident()] = Process(threads=1)
        splits = [(course.values[x], course.labels[x], course.weights[x]) for x in member_rows(folds, number)]
        settings = _settings(course, config, number)
        exact = replace(course.encoding, rarest=1)  # these trees are never saved
        rounds = processes[threading.get_ident()].fit(exact, settings, config.rounds, splits)
        while True:
            try:
                yield next(rounds) / config.rounds
            except StopIteration as end:
                return FastTrees(end.value)

    try:
        return side_by_side([member(number) for number in range(count)], task, progress)
    finally:
        for process in processes.values():
            process.close()


def _settings(course: Course, config: BoostersConfig, number: int) -> dict[str, Any]:
    style = config.styles[number % len(config.styles)]
    return course.objective.for_lightgbm() | {
        "learning_rate": config.learning_rate,
        "early_stopping_round": config.patience,
        "bagging_fraction": config.row_share,
        "bagging_freq": 1,
        "num_leaves": int(np.clip(len(course) // style.rows_per_leaf, *style.leaves)),
        "max_depth": style.depth or -1,
        "min_data_in_leaf": style.least_leaf_rows,
        "lambda_l2": style.l2,
        "feature_fraction": style.tree_features,
        "feature_fraction_bynode": style.split_features,
        "min_data_per_group": style.least_level_rows,
        "cat_smooth": style.level_smoothing,
        "seed": int(course.random(BOOSTERS, number).integers(2**31)),
    }
