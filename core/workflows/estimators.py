"""No command: format 1 pickled the estimators under this module's name."""

from voten.api.estimators import VotenClassifier, VotenRegressor
from voten.api.explaining import Relevance

__all__ = ["Relevance", "VotenClassifier", "VotenRegressor"]
