"""Reading small tables as `train` and `predict` do, without a model."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from voten.config.composer import compose_config
from voten.config.schema import ReadingConfig
from voten.data.dataset import Source
from voten.data.encoding import Encoding
from voten.data.files.inputs import InputFile, encoded_chunks, open_for
from voten.data.files.own import load_own
from voten.data.preparing import prepare
from voten.progress import Progress


class Notices(Progress, list):
    notice = list.append


@cache
def _config():
    return compose_config(["dataset=table"]).dataset


def saved(content, name):
    if isinstance(content, Path):
        return content
    text = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


@dataclass
class Learned:
    source: Source
    encoding: Encoding
    notices: Notices

    @property
    def kinds(self):
        return {x.column: x.kind for x in self.encoding.decisions}

    def read(self, content, **options):
        """New rows as the model gets them, but with their offsets; and the notices."""
        file, notices = InputFile(saved(content, "next.csv"), ReadingConfig(**options)), Notices()
        chunks = encoded_chunks(open_for(self.encoding, file, notices), file.reading, self.encoding, notices)
        values = self.encoding.decode(np.concatenate([rows.values for rows, _ in chunks]))
        return pd.DataFrame(values, columns=self.encoding.names), notices


def learn(content, *, target="y", ignore=(), table=None, **reading):
    """`content` is a path, a frame or text. A frame without the target gets one."""
    if isinstance(content, pd.DataFrame) and target not in content:
        content = content.assign(**{target: [f"c{n % 2}" for n in range(len(content))]})
    options = replace(_config().table, reading=ReadingConfig(**reading), **table or {})
    config = replace(
        _config(), path=str(saved(content, "table.csv")), target=target, ignore=list(ignore), table=options
    )
    source = load_own(config, notices := Notices())
    return Learned(source, prepare(source, config).encoding, notices)
