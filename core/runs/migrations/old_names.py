"""Format 1 pickled an estimator's inner objects, so its pickles name modules and classes that have moved or gone.

Each such pickle starts with a name in `FIRST_MODULE`. Only when that is imported are the other names put back.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

FIRST_MODULE = "voten.workflows.estimators"
CONFIGS = "File OneHot Large Reading Table Images Dataset Boosting Teacher Model Trees Mlp Cnn Cell Train"

# By old module: classes of which only the fields are needed, which `pickles.py` reads.
RECORDS = {
    "voten.config": ["Config", *(f"{name}Config" for name in CONFIGS.split())],
    "voten.data.dataset": ["Rows"],
    "voten.data.encoding": ["Decision", "DatePart", "Feature", "Encoding"],
    "voten.runs.manifest": ["Manifest"],
    "voten.runs.voting_run": ["Run"],
    "voten.voting.statistics": ["Histograms"],
}
# By old module: classes that live on, and the module in which they are today.
CLASSES = {
    FIRST_MODULE: {"VotenClassifier": "voten", "VotenRegressor": "voten", "Relevance": "voten.api.explaining"},
    "voten.voting.direct": {"DirectBasis": "voten.voting.direct"},
    "voten.voting.knots": dict.fromkeys(["ConceptKnots", "FeatureKnots"], "voten.voting.knots"),
    "voten.voting.network": dict.fromkeys(["Layer", "Table", "VotingNetwork"], "voten.voting.network"),
}


class OldModules:
    """Last among Python's finders, so it is asked only for a module that does not exist."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in RECORDS or name in CLASSES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ != FIRST_MODULE:
            return
        for old, names in RECORDS.items():
            for name in names:
                vars(import_module(old)).setdefault(name, SimpleNamespace)
        for old, homes in CLASSES.items():
            for name, home in homes.items():
                vars(import_module(old)).setdefault(name, getattr(import_module(home), name))


def install() -> None:
    sys.meta_path.append(OldModules())
