import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from small_tables import learn
from voten.config.schema import parse
from voten.data.encoding import Encoding
from voten.runs.migrations.config import migrated_config
from voten.runs.migrations.encoding import migrated_encoding
from voten.runs.stored import StoredRun

SAVED = Path(__file__).parents[1] / "saved_runs"
TABLES = sorted(path.parent for path in SAVED.glob("*/*/encoding.json") if path.parent.name not in ("cnn", "rnn"))


@pytest.mark.parametrize("folder", TABLES, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_migrated_encoding_has_every_key_of_todays(folder):
    stored = StoredRun(folder)
    record = migrated_encoding(stored.json("encoding.json"), stored.manifest.format_version)
    assert json.loads(json.dumps(record)) == json.loads(json.dumps(asdict(parse(Encoding, record))))


@pytest.mark.parametrize(("version", "second"), [(1, -200), (2, np.nan)])
def test_format_1_matched_a_word_for_missing_to_the_letter(version, second):
    frame = pd.DataFrame({"a": ["-200", "-200.0", "1.5", "2.5"] * 8})
    learned = learn(frame, missing=["-200"])
    record = {key: x for key, x in asdict(learned.encoding).items() if version > 1 or key != "formats"}
    old = replace(learned, encoding=parse(Encoding, migrated_encoding(record, version)))
    np.testing.assert_equal(old.read(frame)[0].iloc[:3, 0].tolist(), [np.nan, second, 1.5])


def test_a_config_opens_whatever_it_gave_to_settings_that_are_now_constants():
    values = yaml.safe_load((SAVED / "format2" / "glass" / "config.yaml").read_bytes())
    expected, distilling = migrated_config(values, 2), values["model"]["distilling"]
    distilling["folds"], distilling["bag"]["concepts"], distilling["student"]["cooling"] = 3, 5, 0.9
    distilling["boosters"]["styles"] = distilling["boosters"]["styles"][:1]
    assert migrated_config(values, 2) == expected


def test_a_model_that_was_not_sized_has_no_sizes():
    values = yaml.safe_load((SAVED / "format2" / "glass" / "config.yaml").read_bytes())
    assert migrated_config(values, 2).sizes
    values["model"]["by_size"] = False
    assert not migrated_config(values, 2).sizes
