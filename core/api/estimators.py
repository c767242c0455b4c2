"""Voting networks as scikit-learn estimators. They run the same steps as the commands, and save the same runs."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y, column_or_1d, validate_data

from voten.api.explaining import Explaining
from voten.api.frames import WARNINGS, as_pandas, fit_frame, frame_config
from voten.api.parameters import as_list, chosen_columns, plain, seed_of
from voten.config.schema import Config, ReadingConfig
from voten.data.dataset import Rows
from voten.data.files.inputs import encoded_chunks
from voten.data.files.tables import FrameTable
from voten.metrics import Array
from voten.runs.folder import PRUNED, start_run
from voten.runs.kinds import VOTING
from voten.runs.migration import migrated_config, stored_fields
from voten.runs.opening import open_run, open_stored
from voten.runs.stored import StoredRun
from voten.runs.voting_run import VotingRun
from voten.voting.prune.options import PruneOptions
from voten.workflows import prune as pruning

LABEL_TYPES: dict[str, Any] = {"str": str, "int": int, "float": float, "bool": "True".__eq__}


class _Estimator(Explaining, BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        hidden: Sequence[int] | None = None,
        legibility: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        categorical: Any = None,
        settings: Mapping[str, Any] | None = None,
        refit: bool = False,
        device: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.hidden, self.legibility, self.epochs, self.batch_size = hidden, legibility, epochs, batch_size
        self.learning_rate, self.weight_decay, self.categorical = learning_rate, weight_decay, categorical
        self.settings, self.device, self.random_state = settings, device, random_state
        self.refit = refit

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A part of the rows is set aside, to score and to prune by. With `refit`, it is then learned from too."""
        name, X = getattr(y, "name", None), as_pandas(X)
        own_names = list(X.columns) if isinstance(X, pd.DataFrame) else []
        if isinstance(X, pd.DataFrame):
            check_X_y(np.zeros((len(X), 1)), y)
            self._note_columns(X)
        else:
            X, y = validate_data(self, X, y, dtype=None, ensure_all_finite=False, ensure_min_samples=2)
        frame, labels = self._frame(X), self._labels(column_or_1d(y, warn=True))
        self._keep(fit_frame(frame, labels.rename(name), sample_weight, self._config(frame, own_names)))
        return self

    def prune(self, **options: Any) -> Self:
        """A new, smaller estimator. The options are those of `voten prune`, such as `keep=0.1, finetune=True`."""
        check_is_fitted(self)
        chosen, smaller = PruneOptions.of(self.run_.encoding.objective, plain(options)), clone(self)
        vars(smaller).update(vars(self))
        with tempfile.TemporaryDirectory() as folder:
            smaller._keep(pruning.prune(self.run_, chosen, Path(folder), None, WARNINGS), Path(folder))
        return smaller  # type: ignore[no-any-return]

    def save(self, folder: Path | str | None = None) -> Path:
        """Write a run that every command accepts, by default under `outputs/`, and return its folder."""
        check_is_fitted(self)
        manifest = replace(self.run_.manifest, finished=None)
        folder = start_run(None if folder is None else Path(folder), manifest, self.run_.config)
        if self._pruning_log:
            (folder / PRUNED).write_bytes(self._pruning_log)
        return replace(self.run_, path=folder, manifest=manifest).finish().path

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the run's files, whose format every later release reads, and no inner class."""
        state = dict(super().__getstate__())
        if "run_" in state:
            state["run_"] = {"folder": str(self.run_.path), "files": self.run_.sealed()[1]}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        run = state.get("run_")
        if isinstance(run, VotingRun):  # format 1 pickled the objects themselves
            state["run_"] = replace(run, config=migrated_config(stored_fields(run.config), format_version=1))
        elif run:
            state["run_"] = open_stored(StoredRun(Path(run["folder"]), run["files"]), VOTING)
        super().__setstate__({"refit": False} | state)  # format 1 had no such option

    def _keep(self, run: VotingRun, folder: Path | None = None) -> None:
        self.run_ = run
        self._pruning_log = (folder / PRUNED).read_bytes() if folder and (folder / PRUNED).exists() else b""

    def _labels(self, y: Array) -> "pd.Series[Any]":
        raise NotImplementedError

    def _note_columns(self, X: pd.DataFrame) -> None:
        """Names count if all are text. scikit-learn would refuse mixed or repeated ones."""
        validate_data(self, X.set_axis(range(X.shape[1]), axis=1), skip_check_array=True)
        if all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.array(FrameTable.of(X).columns, object)

    def _config(self, frame: pd.DataFrame, own_names: list[Any]) -> Config:
        named = hasattr(self, "feature_names_in_")
        categorical = chosen_columns(self.categorical, FrameTable.of(frame).columns, own_names)
        numbers = [] if named else [x for x in frame.select_dtypes("number") if x not in categorical]
        chosen = {
            "model.hidden": as_list(self.hidden),
            "model.legibility": self.legibility,
            **{f"train.{key}": getattr(self, key) for key in ("epochs", "batch_size", "learning_rate", "weight_decay")},
            "dataset.categorical": categorical,
            "dataset.classes": {str(name): str(name) for name in getattr(self, "classes_", [])},
            "dataset.table.numeric": numbers,  # without names, nothing suggests an id
            "dataset.table.task": "classification" if isinstance(self, ClassifierMixin) else "regression",
            "refit": self.refit,
            "device": self.device,
            "seed": seed_of(self.random_state),
        }
        settings = {} if self.settings is None else dict(self.settings)
        return frame_config(plain({key: value for key, value in chosen.items() if value is not None} | settings))

    def _frame(self, X: Any) -> pd.DataFrame:
        """Columns without names get those of training, and keep their types."""
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_") and X.columns.inferred_type == "string":
            return X
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
        names = getattr(self, "feature_names_in_", [f"x{number}" for number in range(self.n_features_in_)])
        return frame.set_axis(names, axis=1).infer_objects()

    def _rows(self, X: Any) -> Rows:
        """A frame's columns are matched by name, and an array's by place."""
        check_is_fitted(self)
        if not isinstance(X := as_pandas(X), pd.DataFrame):
            X = validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)
        elif not (hasattr(self, "feature_names_in_") and X.columns.inferred_type == "string"):
            by_place = X if X.columns.inferred_type == "string" else X.set_axis(range(X.shape[1]), axis=1)
            validate_data(self, by_place, reset=False, skip_check_array=True)
        table = FrameTable.of(self._frame(X))
        chunks = encoded_chunks(table, ReadingConfig(), self.run_.encoding, WARNINGS, every_row=True)
        return Rows.joined(*(rows for rows, _ in chunks))

    def _predictions(self, X: Any) -> Array:
        rows, run = self._rows(X), self.run_
        logits = run.network.in_double().logits(rows.values)  # so that rounding does not depend on the batch
        return run.encoding.objective.link(logits).numpy()


class VotenClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A voting network for classes. It takes a DataFrame of mixed columns with missing values, or an array.

    It is a glass network, unless that is clearly less accurate. Any option from `hidden` to `weight_decay` selects a
    layered one, whose other options follow from the size of the data. `categorical` names, numbers or masks the
    columns of levels that look like numbers. `settings` holds any key of the configuration, such as `model`.
    """

    __module__ = "voten"  # pickles name the class by its public home

    def _labels(self, y: Array) -> "pd.Series[Any]":
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        return pd.Series(np.array([str(name) for name in self.classes_], object)[numbers])

    def predict_proba(self, X: Any) -> Array:
        return self._predictions(X)

    def predict(self, X: Any) -> Array:
        numbers = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[numbers])


class VotenRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A voting network for a quantity. The options are `VotenClassifier`'s."""

    __module__ = "voten"

    def _labels(self, y: Array) -> "pd.Series[Any]":
        return pd.Series(y / np.timedelta64(1, "s") if y.dtype.kind == "m" else y, dtype="float64")

    def predict(self, X: Any) -> Array:
        return self._predictions(X)[:, 0] + self.run_.encoding.target_offset


def load(folder: Path | str) -> VotenClassifier | VotenRegressor:
    """A voting network's run, from the command line or from `save`, as a fitted estimator."""
    run: VotingRun = open_run(folder, VOTING)
    encoding = run.encoding
    estimator = VotenClassifier() if encoding.classes else VotenRegressor()
    estimator._keep(run, run.path)
    if encoding.classes:
        estimator.classes_ = np.array([LABEL_TYPES[encoding.label_type](name) for name in encoding.classes])
    names = [x.column for x in encoding.decisions if x.kind not in ("target", "weight", "group")] or encoding.names
    estimator.n_features_in_ = len(names)
    if names != [f"x{number}" for number in range(len(names))]:
        estimator.feature_names_in_ = np.array(names, object)
    return estimator
