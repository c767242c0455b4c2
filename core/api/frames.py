"""Training on a DataFrame, with no command line and no folder."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from voten.config.composer import compose_config
from voten.config.schema import Config
from voten.data.dataset import row_counts
from voten.data.files.own import own_source
from voten.data.files.tables import FrameTable
from voten.data.preparing import prepare
from voten.data.splitting import MOST_REPEATS, repeats
from voten.errors import VotenError
from voten.fitting.models import fit_model, settled
from voten.notices.review import reviewed
from voten.progress import Progress
from voten.runs.kinds import kind_of
from voten.runs.manifest import new_manifest
from voten.runs.voting_run import VotingRun
from voten.training.loop import Fitting


class Warnings(Progress):
    def notice(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)


WARNINGS = Warnings()


def frame_config(settings: Mapping[str, Any]) -> Config:
    """The config of `voten train FILE` with these settings, and with no rows held out for testing."""
    config = compose_config(["dataset=table", "dataset.source=memory", "dataset.test_share=0"], settings)
    if kind_of(config) != "voting":
        raise VotenError(f"The estimators are voting networks, and {config.model_name} is not. Use `voten train`.")
    return config


def fit_frame(frame: pd.DataFrame, labels: "pd.Series[Any]", weights: Any, config: Config) -> VotingRun:
    """As scikit-learn has it, the rows' order does not matter, and a small whole weight is as many repeats."""
    assert config.dataset.table
    target, options = _free_name(str(labels.name or "target"), frame), config.dataset.table
    frame = frame.reset_index(drop=True).assign(**{target: labels})
    if weights is not None:
        weights = np.asarray(weights, np.float64)
        if weights.shape != (len(frame),):
            raise VotenError(f"sample_weight has the shape {weights.shape}, but there are {len(frame):,} rows.")
        if weights.any() and np.isin(weights, range(MOST_REPEATS + 1)).all():
            frame = frame.loc[frame.index.repeat(weights.astype(int))].reset_index(drop=True)
        else:
            options = replace(options, weight=_free_name("weight", frame))
            frame = frame.assign(**{str(options.weight): weights})
    keys = pd.util.hash_pandas_object(frame, index=False).sort_values()
    frame = frame.loc[keys.index].reset_index(drop=True)

    config = replace(config, dataset=replace(config.dataset, target=target, table=options))
    source = own_source([FrameTable.of(frame)], config.dataset, WARNINGS)
    if source.groups is None and source.times is None and len(source.frame) == len(frame):
        # Repeats stay in one split, so that validation is not on training rows.
        source = replace(source, groups=repeats(keys))
    data = prepare(source, config.dataset)
    config = settled(config, data, WARNINGS)
    manifest = new_manifest(config, data.encoding.task, data.fingerprint, row_counts(data.splits))
    run: VotingRun = fit_model(data, config, Fitting(progress=WARNINGS)).as_run(Path(), manifest, config, data)
    return reviewed(run, data, WARNINGS)


def _free_name(name: str, frame: pd.DataFrame) -> str:
    return _free_name(f"{name}_", frame) if name in frame else name
