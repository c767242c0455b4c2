"""What weights stand for. Those of a rolled-up table count its people; all others say only how much a row matters."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from voten.data.dataset import Source

MOST_PEOPLE = 200_000  # rows that counts become. Beyond that, each stands for several people
SURE = 5  # equal pairs that chance would make. If there is none, the table was rolled up
SHARE_BY_CHANCE = 0.15  # such pairs for each row. Two outcomes in every cell give 1/4


def as_people(source: Source, target: str) -> Source:
    """A rolled-up table as the rows that it counts, so that a split or a fold holds out people, and not outcomes."""
    if source.weights is None:
        return source
    own = len(source.frame) - source.given_test_rows
    weights = np.where(np.isnan(source.weights), source.weights[:own].mean(), source.weights)
    if (weights == weights[0]).all():
        return replace(source, weights=None)
    keys = _keys(source, target, own)
    if _are_counts(keys, weights[:own]):
        return _repeated(source, np.nan_to_num(source.weights, nan=1), own)
    if source.groups is None and _is_rolled_up(keys):  # to shares, which hold no people to part. So cells stay whole
        source = replace(source, groups=pd.factorize(row_keys(keys.iloc[:, :-1]))[0])
    return replace(source, weights=weights)


def copies(table: pd.DataFrame, weights: NDArray[Any]) -> NDArray[np.intp] | None:
    """How often to repeat each row, if the weights are counts. The last column is the outcome."""
    return _thinned(weights) if _are_counts(table, weights) else None


def are_copies(table: pd.DataFrame) -> bool:
    """Whether equal rows are far commoner than among people who happen to be alike. The last column is the outcome."""
    keys = row_keys(table)
    repeated = keys[keys.duplicated()].nunique()
    return bool(repeated and _pairs_by_chance(table[~keys.duplicated().to_numpy()]) < SHARE_BY_CHANCE * repeated)


def row_keys(table: pd.DataFrame) -> "pd.Series[int]":
    return pd.util.hash_pandas_object(table, index=False).reset_index(drop=True)


def _keys(source: Source, target: str, own: int) -> pd.DataFrame:
    """All that tells the table's own rows apart, with the outcome last."""
    outcome = source.target(target)
    others = [x for x in (source.groups, source.times, source.exposures) if x is not None]
    columns = [*(x for name, x in source.frame.items() if name != outcome.name), *others, outcome]
    return pd.DataFrame({place: pd.factorize(x[:own])[0] for place, x in enumerate(columns)})


def _are_counts(table: pd.DataFrame, weights: NDArray[Any]) -> bool:
    return bool(np.ptp(weights) and not (weights % 1).any() and _is_rolled_up(table))


def _is_rolled_up(table: pd.DataFrame) -> bool:
    """No two rows are equal, though many would be if each were a person, as in a survey."""
    return not row_keys(table).duplicated().any() and _pairs_by_chance(table) >= min(SURE, SHARE_BY_CHANCE * len(table))


def _pairs_by_chance(table: pd.DataFrame) -> float:
    """How many pairs of equal rows to expect, if the outcomes, or all columns, were shuffled."""
    *columns, outcome = (_chance_of_a_tie(column) for _, column in table.items())
    cell = max(math.prod(columns), _chance_of_a_tie(row_keys(table.iloc[:, :-1])))
    return float(len(table) * (len(table) - 1) / 2 * cell * outcome)


def _chance_of_a_tie(column: "pd.Series[Any]") -> float:
    sizes = column.value_counts(dropna=False).to_numpy(float)
    return float(sizes @ (sizes - 1)) / max(len(column) * (len(column) - 1), 1)


def _thinned(counts: NDArray[Any]) -> NDArray[np.intp]:
    return np.asarray(np.ceil(counts * min(1, MOST_PEOPLE / counts.sum())), np.intp)


def _repeated(source: Source, counts: NDArray[Any], own: int) -> Source:
    rows = np.repeat(np.arange(len(counts)), repeats := _thinned(counts))
    own_rows, locate, cells = rows[rows < own], source.locate, source.cells
    return replace(
        source,
        frame=source.frame.iloc[rows].reset_index(drop=True),
        given_test_rows=len(rows) - len(own_rows),
        weights=None if (repeats == counts).all() else (counts / repeats)[rows],
        groups=None if source.groups is None else source.groups[own_rows],
        times=None if source.times is None else source.times[own_rows],
        exposures=None if source.exposures is None else source.exposures.iloc[rows].reset_index(drop=True),
        locate=locate and (lambda some: locate(rows[some].tolist())),
        cells=cells and (lambda column: cells(column).iloc[rows].reset_index(drop=True)),
        counted=True,
    )
