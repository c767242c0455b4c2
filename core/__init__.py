"""Neural networks that people can read.

The names in `__all__` are the public Python surface. They load on first use, so that importing the package,
as `voten --help` does, does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from voten.runs.migrations import old_names

if TYPE_CHECKING:
    from voten.api.estimators import VotenClassifier, VotenRegressor, load
    from voten.api.heatmaps import deep_taylor, guided_backprop, lrp, sensitivity
    from voten.api.import_mlp import import_mlp
    from voten.errors import VotenError
    from voten.voting.conversion import convert_mlp

__all__ = [
    "VotenClassifier",
    "VotenError",
    "VotenRegressor",
    "convert_mlp",
    "deep_taylor",
    "guided_backprop",
    "import_mlp",
    "load",
    "lrp",
    "sensitivity",
]

_HOMES = {
    "VotenClassifier": "api.estimators",
    "VotenError": "errors",
    "VotenRegressor": "api.estimators",
    "convert_mlp": "voting.conversion",
    "deep_taylor": "api.heatmaps",
    "guided_backprop": "api.heatmaps",
    "import_mlp": "api.import_mlp",
    "load": "api.estimators",
    "lrp": "api.heatmaps",
    "sensitivity": "api.heatmaps",
}

old_names.install()


def __getattr__(name: str) -> Any:
    if name == "scorer":
        return import_module("voten.scorer")
    if name not in _HOMES:
        raise AttributeError(f"module 'voten' has no attribute '{name}'")
    return getattr(import_module(f"voten.{_HOMES[name]}"), name)
