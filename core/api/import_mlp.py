"""Turn a user's trained MLP into a run that every command accepts."""

from pathlib import Path

import pandas as pd
from torch import nn

from voten.config.schema import Config, DatasetConfig, TableConfig, TrainConfig
from voten.data.dataset import Source, row_counts
from voten.data.preparing import prepare
from voten.errors import VotenError, listed, unknown
from voten.fitting.trained import Trained
from voten.runs.folder import new_run
from voten.runs.manifest import new_manifest
from voten.voting.conversion import convert_mlp, share_one_output
from voten.voting.statistics import centre_outputs, measure_votes

VALID_SHARE = 0.2
# Only `voten prune --finetune` trains such a run.
TRAINING = TrainConfig(
    epochs=10,
    batch_size=256,
    learning_rate=1e-3,
    weight_decay=0,
    schedule="one_cycle",
    warmup=0.2,
    monitor="log_loss",
    patience=None,
)


def import_mlp(
    mlp: nn.Sequential,
    *,
    train: pd.DataFrame,
    test: pd.DataFrame,
    target: str,
    classes: list[str] | None = None,
    out: Path | str | None = None,
) -> Path:
    """Convert `mlp`, measure its votes on `train`, save it as a run, and return the run's folder.

    The frames hold `target` and the MLP's inputs, in its order and as it takes them. `classes` lists the
    labels in the order of its outputs; by default they are sorted. A fifth of `train` is set aside as
    validation rows, which pruning uses.
    """
    train, test = train.rename(columns=str), test.rename(columns=str)
    if target not in train:
        raise unknown("column", target, train.columns)
    if train.columns.has_duplicates or set(train) != set(test):
        raise VotenError("`train` and `test` must have the same columns, each once.")
    frame = pd.concat([train, test[train.columns]], ignore_index=True).astype({target: "str"})
    if texts := [name for name in frame.columns.drop(target) if not pd.api.types.is_numeric_dtype(frame[name])]:
        raise VotenError(f"An MLP takes numbers, but these columns hold something else: {listed(texts)}.")
    if frame.isna().any(axis=None):
        raise VotenError(
            f"An MLP takes no missing values, but these columns have some: {listed(frame.columns[frame.isna().any()])}."
        )
    order = {str(name): str(name) for name in classes or []}
    dataset = DatasetConfig(
        name="table", source="memory", target=target, valid_share=VALID_SHARE, classes=order, table=TableConfig()
    )
    config = Config(dataset=dataset, model=None, train=TRAINING, seed=0, device="cpu")
    data = prepare(Source(frame, given_test_rows=len(test)), dataset)

    network = convert_mlp(mlp, features=data.encoding.names, classes=data.encoding.classes).float()
    share_one_output(network)
    centre_outputs(network)
    measure_votes(network, data.splits["train"].values)
    manifest = new_manifest(config, data.encoding.task, data.fingerprint, row_counts(data.splits))
    trained = Trained(network, sum(parameter.numel() for parameter in mlp.parameters()), seconds=None)
    with new_run(None if out is None else Path(out), manifest, config) as folder:
        trained.as_run(folder, manifest, config, data).finish()
    return folder
