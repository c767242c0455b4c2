"""The run of a CNN or a recurrent network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voten.data.files.inputs import InputFile
from voten.data.images.dataset import ImageEncoding, Images
from voten.data.images.files import find_images, labelled_files, read_images
from voten.errors import VotenError
from voten.progress import Progress
from voten.runs.arrays import from_bytes, to_bytes
from voten.runs.base import BaseRun, Chunks
from voten.runs.files import Files
from voten.runs.stored import StoredRun
from voten.structured.building import build_image_network
from voten.structured.network import ImageNetwork
from voten.training.loop import seeded
from voten.training.tensors import as_arrays, as_tensors


@dataclass(frozen=True)
class ImageRun(BaseRun):
    encoding: ImageEncoding
    model: ImageNetwork

    encoding_class, rows_class = ImageEncoding, Images

    @property
    def network(self) -> ImageNetwork:
        return self.model

    @classmethod
    def read_model(cls, stored: StoredRun, encoding: ImageEncoding) -> dict[str, Any]:
        structure = stored.config.structure

        def decode(content: bytes) -> ImageNetwork:
            assert structure, "config.yaml has no structure"
            with seeded(0):
                network = build_image_network(structure, encoding)
            network.load_state_dict(as_tensors(from_bytes(content)["network"]))
            return network.eval().requires_grad_(False)

        return {"model": stored.read("weights.safetensors", decode)}

    def model_files(self) -> Files:
        return {"weights.safetensors": to_bytes({"network": as_arrays(self.network.state_dict())})}

    def read_input(
        self, file: InputFile, progress: Progress, *, labelled: bool = False, keep: Sequence[str] = ()
    ) -> Chunks:
        if keep:
            raise VotenError("--keep copies a table's columns. For images, the column `file` names each.")
        classes = labelled_files(file.path, progress) if labelled else {}
        paths = list(classes) if labelled else find_images(file.path, progress)
        numbers = {name: self.encoding.class_number(name) for name in set(classes.values())}
        for images in read_images(paths, self.encoding, progress):
            own = [paths[number] for number in images.numbers]
            if labelled:
                images = replace(images, labels=np.array([numbers[classes[path]] for path in own]))
            yield images, {"file": list(map(str, own))}


def check_alike(runs: Sequence[ImageRun]) -> None:
    for run in runs:
        if run.encoding != runs[0].encoding:
            raise VotenError(
                f"{runs[0].path} and {run.path} differ in their images' size, range or classes. Explain each alone."
            )
