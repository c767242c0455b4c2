"""The run of a CNN or a recurrent network."""

from dataclasses import asdict, dataclass
from pathlib import Path

from voten.config.schema import parse
from voten.data.images.dataset import ImageEncoding, Images
from voten.runs.arrays import read_arrays, write_arrays
from voten.runs.folder import BaseRun, open_finished, seal
from voten.runs.manifest import read_json, reading, write_json
from voten.structured.building import build_image_network
from voten.structured.network import ImageNetwork
from voten.training.loop import seeded

FILES = ("encoding.json", "weights.safetensors")


@dataclass(frozen=True)
class ImageRun(BaseRun):
    encoding: ImageEncoding
    network: ImageNetwork


def finish_image_run(run: ImageRun) -> ImageRun:
    write_json(run.path / "encoding.json", asdict(run.encoding))
    write_arrays(run.path / "weights.safetensors", {"network": run.network.state_dict()})
    return seal(run, FILES)


def load_image_run(folder: Path) -> ImageRun:
    base = open_finished(folder, FILES, Images)
    with reading(folder / "encoding.json"):
        encoding = parse(ImageEncoding, read_json(folder / "encoding.json"))
    with reading(folder / "weights.safetensors"), seeded(0):
        assert base.config.structure, "config.yaml has no structure"
        network = build_image_network(base.config.structure, encoding)
        network.load_state_dict(read_arrays(folder / "weights.safetensors")[0]["network"])
    return ImageRun(**vars(base), encoding=encoding, network=network.eval().requires_grad_(False))
