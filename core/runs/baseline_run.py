"""The run of a tree, a forest or LightGBM. An MLP and a NAM are saved as voting networks."""

from dataclasses import asdict, dataclass
from pathlib import Path

from voten.baselines.boosting import Boosted
from voten.baselines.trees import Trees
from voten.config.schema import parse
from voten.data.encoding import Encoding
from voten.files import write_text
from voten.runs.arrays import read_arrays, write_arrays
from voten.runs.folder import BaseRun, open_finished, seal
from voten.runs.manifest import read_json, read_manifest, reading, write_json

MODEL_FILES = {"trees": "weights.safetensors", "lightgbm": "lightgbm.txt"}


@dataclass(frozen=True)
class BaselineRun(BaseRun):
    encoding: Encoding
    network: Trees | Boosted


def finish_baseline_run(run: BaselineRun) -> BaselineRun:
    name = MODEL_FILES[run.manifest.kind]
    write_json(run.path / "encoding.json", asdict(run.encoding))
    if isinstance(run.network, Boosted):
        write_text(run.path / name, run.network.text)
    else:
        write_arrays(run.path / name, {"trees": vars(run.network)})
    return seal(run, ["encoding.json", name])


def load_baseline_run(folder: Path) -> BaselineRun:
    path = folder / MODEL_FILES[read_manifest(folder).kind]
    base = open_finished(folder, ["encoding.json", path.name])
    with reading(folder / "encoding.json"):
        encoding = parse(Encoding, read_json(folder / "encoding.json"))
    with reading(path):
        model = Boosted(path.read_text("utf-8")) if path.suffix == ".txt" else Trees(**read_arrays(path)[0]["trees"])
    return BaselineRun(**vars(base), encoding=encoding, network=model)
