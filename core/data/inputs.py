"""New rows for a trained model: a user's file, matched by column name and encoded as in training."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import pandas as pd
import torch

from voten.data.dataset import Rows
from voten.data.encoding import Encoding, describe_surprises, fold_one_hot
from voten.data.numbers import NumberReader
from voten.data.tables import TableFile, name_key, open_table
from voten.errors import VotenError, listed
from voten.progress import SILENT, Progress


@dataclass(frozen=True)
class InputFile:
    path: Path
    decimal: str | None = None  # "." or ","; None finds it out


def read_rows(
    file: InputFile, encoding: Encoding, progress: Progress = SILENT, *, labelled: bool = False
) -> Iterator[Rows]:
    """The file's rows, in order, a chunk at a time. Values unlike training's are counted in notices at the end."""
    members = [column for feature in encoding.features for column in feature.one_hot]
    expected = [*encoding.names, *members, encoding.target, *encoding.layout, *encoding.unused]
    table = open_table(file.path, expected, encoding.layout)
    folded = [
        feature
        for feature in encoding.features
        if not _places(table, feature.name) and any(_places(table, column) for column in feature.one_hot)
    ]
    numeric = [feature.name for feature in encoding.features if feature.kind == "numeric"]
    numeric += [column for feature in folded for column in feature.one_hot]
    texts = [feature.name for feature in encoding.features if feature.kind != "numeric" and feature not in folded]
    places = _match(table, numeric + texts + [encoding.target] * labelled)

    numbers = NumberReader(file.path, file.decimal, semicolons=table.separator == ";")
    surprises: Counter[tuple[str, str]] = Counter()
    for chunk in table.chunks():
        frame = chunk[list(places.values())].set_axis(list(places), axis=1)
        if numeric:
            frame = pd.concat([numbers.read(frame[numeric]), frame.drop(columns=numeric)], axis=1)
        for feature in folded:
            frame[feature.name] = fold_one_hot(frame[list(feature.one_hot)], list(feature.one_hot.values()))
        values = encoding.encode(frame)
        surprises += encoding.surprises(values)
        labels = encoding.encode_labels(frame[encoding.target]) if labelled else [-1] * len(frame)
        yield Rows(torch.from_numpy(values), torch.as_tensor(labels), torch.arange(len(frame)) + int(frame.index[0]))
        done = int(frame.index[-1]) + 1
        progress.update(f"Reading {file.path.name}", done, None, f"{done:,} rows")
    progress.update(f"Reading {file.path.name}", done, done, f"{done:,} rows")
    for sentence in describe_surprises(surprises):
        progress.notice(sentence)


def _places(table: TableFile, name: str) -> list[int]:
    """The columns called `name`: to the letter if there is one, or else apart from case and spacing."""
    exact = [place for place, column in enumerate(table.columns) if column == name]
    return exact or [place for place, column in enumerate(table.columns) if name_key(column) == name_key(name)]


def _match(table: TableFile, names: list[str]) -> dict[str, int]:
    places = {name: _places(table, name) for name in names}
    if twice := [name for name, found in places.items() if len(found) > 1]:
        raise VotenError(f"{table.path} has more than one column called '{twice[0]}'. Rename or remove one.")
    if absent := [name for name, found in places.items() if not found]:
        spare = [column for place, column in enumerate(table.columns) if [place] not in places.values()]
        near = get_close_matches(absent[0], spare, n=1)
        hint = f"Is '{near[0]}' meant as '{absent[0]}'?" if near else f"Its header reads: {listed(table.columns)}."
        raise VotenError(f"{table.path} lacks what the model needs: {listed(absent)}. {hint}")
    return {name: found[0] for name, found in places.items()}
