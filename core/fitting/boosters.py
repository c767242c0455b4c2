"""The LightGBM models of a teacher. They find what smooth curves miss, such as a spike at one exact value."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from voten.baselines.boosting import NoLightGBMError, Process
from voten.baselines.fast_trees import FastTrees
from voten.config.distilling import BoostersConfig
from voten.fitting.ensemble import Ensemble, member_rows
from voten.fitting.side_by_side import Job, side_by_side
from voten.fitting.training_set import BOOSTERS, TrainingSet
from voten.progress import Progress
from voten.voting.learn.fused.curves import Array


def fit_boosters(training: TrainingSet, folds: Array, config: BoostersConfig, progress: Progress) -> Ensemble:
    members = _fit(training, folds, config, config.members, "Boosting", progress)
    return Ensemble(members, [member_rows(folds, number)[1] for number in range(config.members)])


def feature_gains(training: TrainingSet, folds: Array, config: BoostersConfig, progress: Progress) -> Array:
    """`[feature]`: how much one booster's splits on each lower its training loss. Without LightGBM, a forest's."""
    try:
        return _fit(training, folds, config, 1, "Choosing features", progress)[0].gains
    except NoLightGBMError:
        from sklearn.ensemble import ExtraTreesRegressor

        forest = ExtraTreesRegressor(max_features=0.1, min_samples_leaf=5, max_depth=12, random_state=0)
        values = np.nan_to_num(training.values, nan=np.nan, posinf=np.nan, neginf=np.nan)
        return np.asarray(forest.fit(values, training.targets.squeeze(), training.weights).feature_importances_)


def _fit(
    training: TrainingSet, folds: Array, config: BoostersConfig, count: int, task: str, progress: Progress
) -> list[FastTrees]:
    processes: dict[int, Process] = {}  # one for each thread

    def member(number: int) -> Job[FastTrees]:
        if threading.get_ident() not in processes:
            processes[threading.get_ident()] = Process(threads=1)
        splits = [(training.values[x], training.labels[x], training.weights[x]) for x in member_rows(folds, number)]
        settings = _settings(training, config, number)
        exact = replace(training.encoding, rarest=1)  # these trees are never saved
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


def _settings(training: TrainingSet, config: BoostersConfig, number: int) -> dict[str, Any]:
    return {
        **training.objective.for_lightgbm(),
        **_style(number, len(training)),
        "learning_rate": config.learning_rate,
        "early_stopping_round": config.patience,
        "bagging_fraction": config.row_share,
        "bagging_freq": 1,
        "seed": int(training.random(BOOSTERS, number).integers(2**31)),
    }


def _style(number: int, rows: int) -> dict[str, Any]:
    """The members take turns, since unlike trees make unlike errors. What a style leaves out is LightGBM's default."""
    bushy = {"num_leaves": int(np.clip(rows // 150, 6, 95)), "min_data_in_leaf": 5, "lambda_l2": 5.0}
    shallow = {"num_leaves": 40, "max_depth": 6, "min_data_in_leaf": 3, "lambda_l2": 2.0}
    small = {"num_leaves": int(np.clip(rows // 400, 8, 31)), "min_data_in_leaf": 8}
    styles: list[dict[str, Any]] = [
        bushy | {"feature_fraction": 0.6},
        shallow | {"feature_fraction": 0.8},
        small | {"feature_fraction_bynode": 0.4, "min_data_per_group": 20, "cat_smooth": 30.0},
    ]
    return styles[number % len(styles)]
