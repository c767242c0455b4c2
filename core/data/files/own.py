"""A user's own table as training data."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from voten.config.schema import DatasetConfig, TableConfig
from voten.data.dataset import Source
from voten.data.encoding import TRUTH, DatePart, Decision, one_spelling
from voten.data.files.columns import Groups, decide, is_continuous, one_hot_groups
from voten.data.files.dates import PARTS, date_part
from voten.data.files.inputs import ColumnReader, InputFile, open_table
from voten.data.files.tables import RawTable, as_text
from voten.errors import VotenError, listed, unknown
from voten.progress import Progress

MOST_CLASSES = 1000
REMEDY = " If the column holds levels or is not needed, name it with --categorical or --ignore."


def load_own(config: DatasetConfig, progress: Progress) -> Source:
    options = config.table
    if not (options and config.path):
        raise VotenError("Name the table and the column to predict: voten train FILE --target COLUMN.")
    expected = [config.target, *config.categorical, *config.ignore, *options.numeric, *options.dates]
    tables = [open_table(InputFile(Path(config.path), options.reading), expected, (), progress)]
    if not config.target:
        raise VotenError(f"Name the column to predict with --target. Choose from: {listed(tables[0].columns, 30)}.")
    if options.test_path:
        tables.append(open_table(InputFile(Path(options.test_path), options.reading), tables[0].columns, (), progress))
    return own_source(tables, config, progress)


def own_source(tables: list[RawTable], config: DatasetConfig, progress: Progress) -> Source:
    """The first table decides what the columns are. A second one holds the test rows."""
    options, table = config.table or TableConfig(), tables[0]
    target, weight, group, time = (
        _column(table, name) if name else None for name in (config.target, options.weight, options.group, options.time)
    )
    assert target
    cells = [_cells(part, progress) for part in tables]
    named = cells[0].set_axis(table.columns, axis=1).loc[:, [bool(name) for name in table.columns]]
    regression = options.task == "regression" or (
        options.task == "auto" and is_continuous(named[target], options.reading.missing)
    )
    decisions = _decisions(table, named, config, {group: "group", weight: "weight", target: "target"}, progress)
    groups = _fold(named, decisions)

    def of_kind(*kinds: str) -> list[str]:
        return [name for name, decision in decisions.items() if decision.kind in kinds]

    numeric, textual = ["numeric"], ["categorical", "boolean"]
    (numeric if regression else textual).append("target")
    frames, orders = [], dict.fromkeys(of_kind("date"))
    for part, its_cells in zip(tables, cells, strict=True):
        reader = ColumnReader(
            part,
            options.reading,
            numbers=of_kind(*numeric, "weight") if part is table else of_kind(*numeric),
            texts=of_kind(*textual),
            dates=orders,
            one_hot=groups,
            remedy=REMEDY,
        )
        frames.append(_labelled(reader.read(its_cells), part, target, progress))
        orders = {name: orders[name] or reader.dates[name].order for name in orders}
    if weight:
        frames[0] = _weighted(frames[0], table, weight)
    own, frame = frames[0], pd.concat(frames, ignore_index=True)

    features, parts = _features(frame, len(own), decisions, groups, orders)
    labels = frame[target] if regression else _classes(frame[target], len(own), config, progress)
    note = "a quantity" if regression else f"{labels.nunique():,} classes"
    decisions[target] = replace(decisions[target], note=note)
    return Source(
        pd.concat([features, labels], axis=1),
        given_test_rows=len(frame) - len(own),
        one_hot=groups,
        date_parts=parts,
        decisions=[*decisions.values(), *[Decision("", "left out", "no name")] * table.columns.count("")],
        regression=regression,
        weights=frame[weight].fillna(1.0).to_numpy() if weight else None,
        groups=_keys(as_text(named[group])[own.index], table) if group else None,
        times=_keys(_times(named[time], table, options)[own.index], table) if time else None,
        where=partial(_where, tables, [part.index for part in frames]),
    )


def _where(tables: list[RawTable], rows: list["pd.Index[int]"], row: int) -> str:
    if row < len(rows[0]):
        return tables[0].where(int(rows[0][row]))
    return f"{tables[1].where(int(rows[1][row - len(rows[0])]))} of {tables[1].name}"


def _column(table: RawTable, name: str) -> str:
    """The name as the table spells it."""
    if not table.places(name):
        error = unknown("column", name, table.columns)
        raise VotenError(f"{error} The first row of {table.name} must name its columns.")
    return table.columns[table.match([name])[name]]


def _cells(table: RawTable, progress: Progress) -> pd.DataFrame:
    chunks, task = [], f"Reading {Path(table.name).name}"
    for chunk in table.chunks():
        chunks.append(chunk)
        progress.update(task, chunk.index[-1] + 1, None, f"{chunk.index[-1] + 1:,} rows")
    progress.update(task, 1, 1, f"{chunks[-1].index[-1] + 1:,} rows")
    return pd.concat(chunks)


def _decisions(
    table: RawTable, cells: pd.DataFrame, config: DatasetConfig, roles: dict[Any, Any], progress: Progress
) -> dict[str, Decision]:
    options = config.table or TableConfig()
    if twice := [name for name, count in Counter(table.columns).items() if name and count > 1]:
        raise VotenError(f"{table.name} has more than one column called '{twice[0]}'. Rename or remove one.")
    asked = {name: Decision(name, role) for name, role in roles.items() if name}
    if len(asked) < sum(map(bool, (config.target, options.weight, options.group))):
        raise VotenError("The target, the weight and the group must be different columns.")
    kinds: dict[Any, list[str]] = {"numeric": options.numeric, "categorical": config.categorical, "date": options.dates}
    kinds["left out"] = config.ignore
    for kind, names in kinds.items():
        for name in (_column(table, name) for name in names):
            if name in asked and asked[name].kind != kind:
                raise VotenError(f"The column '{name}' cannot be both {asked[name].kind} and {kind}.")
            asked[name] = Decision(name, kind, "as asked")
    decisions = {}
    for name in cells.columns:
        decisions[name] = asked.get(name) or decide(name, cells[name], options.reading.missing)
        progress.update("Looking at the columns", len(decisions), len(cells.columns))
    return decisions


def _fold(cells: pd.DataFrame, decisions: dict[str, Decision]) -> Groups:
    """Find the one-hot groups, and mark their members. A member that is always 0 belongs to its group too."""
    flags = {}
    for name, decision in decisions.items():
        if decision.kind == "boolean" or decision.note == "constant":
            text = as_text(cells[name]).str.lower()
            if text.isin(["0", "1", "0.0", "1.0", "true", "false"]).all():
                flags[name] = text.map(TRUTH)
    groups = one_hot_groups(pd.DataFrame(flags), set(decisions))
    for group, members in groups.items():
        decisions |= {name: Decision(name, "one-hot", f"a level of {group}") for name in members}
    return groups


def _features(
    frame: pd.DataFrame, own_rows: int, decisions: dict[str, Decision], groups: Groups, orders: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, DatePart]]:
    """The features in the table's order, with dates taken apart. It notes those parts in `decisions`."""
    group_of = {member: name for name, members in groups.items() for member in members}
    features, parts = {}, {}
    for name, decision in decisions.items():
        if decision.kind == "date":
            found = {part: date_part(frame[name], part) for part in PARTS}
            varying = [part for part, values in found.items() if values[:own_rows].nunique() > 1] or ["year"]
            decisions[name] = replace(decision, note=", ".join(varying))
            for part in varying:
                if (feature := f"{name} ({part})") in decisions:
                    raise VotenError(f"'{feature}' is a column, and also a part of the date '{name}'. Rename one.")
                features[feature], parts[feature] = found[part], DatePart(name, part, orders[name])
        elif decision.kind == "one-hot":
            features[group_of[name]] = frame[group_of[name]]
        elif decision.kind in ("numeric", "categorical", "boolean"):
            features[name] = one_spelling(frame[name], truths=True) if decision.kind == "boolean" else frame[name]
    if not features:
        reasons = listed(f"{x.column} ({x.note})" for x in decisions.values() if x.kind == "left out")
        remedy = f" Left out: {reasons}. --numeric or --categorical keeps one." if reasons else ""
        raise VotenError(f"There is no usable column beside the target.{remedy}")
    return pd.DataFrame(features), parts


def _labelled(frame: pd.DataFrame, table: RawTable, target: str, progress: Progress) -> pd.DataFrame:
    labels = frame[target]
    if pd.api.types.is_numeric_dtype(labels):
        absent = ~(labels.abs() < np.finfo(np.float32).max)
    else:  # among words, "None" may be a class
        words = labels.dropna().drop_duplicates()
        known = words[~words.str.lower().isin(["?", "na", "n/a", "#n/a", "nan", "null", "none"])]
        plain = known.str.fullmatch(r"[+-]?[\d.]+").all() or known.str.lower().isin(["true", "false"]).all()
        absent = ~labels.isin(known if plain else words[words != "?"])
    if absent.all():
        raise VotenError(f"No row of {table.name} has a value in '{target}'.")
    if absent.any():
        first = table.where(int(labels.index[absent][0]))
        progress.notice(
            f"{absent.sum():,} rows of {table.name} have no '{target}' and are left out; the first is {first}."
        )
    return frame[~absent]


def _weighted(frame: pd.DataFrame, table: RawTable, weight: str) -> pd.DataFrame:
    weights = frame[weight]
    if len(wrong := weights[~(np.isfinite(weights) & (weights >= 0))]):
        raise VotenError(f"Weights must be numbers from 0 up, but '{weight}' has {table.cite(wrong)}.")
    if not weights.any():
        raise VotenError(f"Every weight in '{weight}' is zero.")
    return frame[weights > 0]


def _classes(labels: "pd.Series[Any]", own_rows: int, config: DatasetConfig, progress: Progress) -> "pd.Series[Any]":
    if (count := labels.nunique()) > MOST_CLASSES:
        raise VotenError(
            f"'{labels.name}' has {count:,} different values. The limit is {MOST_CLASSES:,} classes. "
            "Is it the right column? If it is a quantity, add --task regression."
        )
    labels = labels if config.classes else one_spelling(labels, truths=False)
    counts = labels[:own_rows].value_counts()
    if len(strange := labels[~labels.isin(counts.index)]):
        raise VotenError(
            f"The test file has a class that training lacks. {unknown('class', strange.iloc[0], counts.index)}"
        )
    if len(counts) > 1 and len(rare := counts[counts < 3]):
        names = listed(f"{name} ({count})" for name, count in rare.items())
        progress.notice(f"These classes have too few rows to be both learned and scored: {names}.")
    return labels


def _times(cells: "pd.Series[Any]", table: RawTable, options: TableConfig) -> "pd.Series[Any]":
    name = str(cells.name)
    numbers, dates = ([], {name: None}) if decide("", cells).kind == "date" else ([name], {})
    reader = ColumnReader(table, options.reading, numbers=numbers, texts=[], dates=dates, one_hot={})
    return reader.read(cells.to_frame(table.columns.index(name)))[name]


def _keys(values: "pd.Series[Any]", table: RawTable) -> Any:
    """Numbers that keep the values' order and ties."""
    if values.isna().any():
        first = table.where(int(values.index[values.isna()][0]))
        raise VotenError(f"The split needs '{values.name}' in every row, but {first} of {table.name} has none.")
    return pd.factorize(values, sort=True)[0]
