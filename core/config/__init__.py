"""The settings of an experiment: their types, and composing them from `conf/`."""

# Estimators that format 1 pickled name these classes here.
from voten.config.schema import (
    BoostingConfig,
    Config,
    DatasetConfig,
    FileConfig,
    LargeConfig,
    MlpConfig,
    ModelConfig,
    OneHotConfig,
    ReadingConfig,
    TableConfig,
    TeacherConfig,
    TrainConfig,
)

__all__ = [
    "BoostingConfig",
    "Config",
    "DatasetConfig",
    "FileConfig",
    "LargeConfig",
    "MlpConfig",
    "ModelConfig",
    "OneHotConfig",
    "ReadingConfig",
    "TableConfig",
    "TeacherConfig",
    "TrainConfig",
]
