"""What explanations need to know of each feature's training values."""

from dataclasses import dataclass

from voten.data.dataset import Rows
from voten.data.encoding import Encoding, Feature
from voten.explaining.maps import commonest, on_curve, shared_quantile
from voten.explaining.weighting import spread_by_weight
from voten.metrics import Array


@dataclass(frozen=True)
class Profile:
    typical: float  # encoded: the commonest level, or about the median
    variance: float
    whole: bool  # whether all values are whole numbers
    special_rows: list[int]  # for each special value


def profiles(encoding: Encoding, rows: Rows) -> list[Profile]:
    columns = zip(encoding.features, rows.values.T, spread_by_weight(rows, len(rows)).T, strict=True)
    return [_profile(*column, encoding.rarest) for column in columns]


def _profile(feature: Feature, column: Array, weighted: Array, rarest: int) -> Profile:
    present = on_curve(feature, column)
    typical = float(commonest(feature, 1)[0]) if feature.counts else shared_quantile(present, 0.5, rarest)
    whole, special = (feature.decode(present) % 1 == 0).all(), [int((column == x).sum()) for x in feature.codes]
    return Profile(typical, float(on_curve(feature, weighted).astype(float).var()), bool(whole), special)
