"""No command: format 1 pickled the estimators under this module's name."""

from voten.api.estimators import Relevance, VotenClassifier, VotenRegressor

__all__ = ["Relevance", "VotenClassifier", "VotenRegressor"]
