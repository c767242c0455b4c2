"""Labelled images, split into training, validation and test images, and mosaics of them."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pydantic
import torch
from torch import Tensor

from voten.config.schema import DatasetConfig
from voten.config.strict import STRICT
from voten.data.dataset import Rows
from voten.data.encoding import class_number
from voten.data.splitting import split
from voten.errors import VotenError
from voten.objectives import Classes, Objective

TILES = 3  # in a mosaic


@dataclass(frozen=True)
class Images(Rows):
    """`values` are bytes `[image, channel, height, width]`."""

    majority: Tensor  # [image, tile]: the tiles that show the label. A plain image has none.


@pydantic.dataclasses.dataclass(frozen=True, config=STRICT)
class ImageEncoding:
    classes: list[str]
    shape: tuple[int, int, int]  # channels, height and width of what the network reads
    range: tuple[float, float] | None = None  # black and white, in files of over 8 bits

    @property
    def task(self) -> str:
        return "binary" if len(self.classes) == 2 else "multiclass"

    @property
    def objective(self) -> Objective:
        return Classes(len(self.classes))

    def class_number(self, name: str) -> int:
        return class_number(name, self.classes)


@dataclass(frozen=True)
class ImageSource:
    images: Tensor
    labels: Tensor
    classes: list[str]
    given_test_rows: int = 0  # at the end, if the publisher chose them
    range: tuple[float, float] | None = None  # as the encoding's


@dataclass(frozen=True)
class ImageDataset:
    encoding: ImageEncoding
    splits: dict[str, Images]
    tiles: Images  # the training images themselves, from which training may draw new mosaics
    fingerprint: str


def plain_images(values: Tensor, labels: Tensor, start: int = 0) -> Images:
    return Images(values, labels, torch.arange(len(labels)) + start, torch.zeros(len(labels), 0, dtype=torch.bool))


def prepare_images(source: ImageSource, config: DatasetConfig) -> ImageDataset:
    parts = split(source.labels.numpy(), source.given_test_rows, config)
    plain = splits = {name: plain_images(source.images[rows], source.labels[rows]) for name, rows in parts.items()}
    if config.images and config.images.mosaic:
        random = np.random.RandomState(config.split_seed)
        splits = {
            name: mosaics(images, choose_tiles(images.labels, images.numbers, _chances(random, len(images))))
            for name, images in plain.items()
        }
    digest = hashlib.sha256()
    for images in splits.values():
        digest.update(images.values.numpy().tobytes() + images.labels.numpy().astype("<i8").tobytes())
    channels, height, width = splits["train"].values.shape[1:]
    encoding = ImageEncoding(source.classes, (channels, height, width), source.range)
    return ImageDataset(encoding, splits, plain["train"], f"sha256:{digest.hexdigest()}")


def _chances(random: np.random.RandomState, count: int) -> Tensor:
    return torch.from_numpy(random.random_sample((count, 2 + TILES)))


def choose_tiles(labels: Tensor, anchors: Tensor, chances: Tensor) -> Tensor:
    """`[anchor, tile]`: each anchor, another image of its class and one of another class, in random order.

    `chances` `[anchor, 2 + TILES]` are uniform in [0, 1). An image that is alone in its class is shown twice.
    """
    by_class, counts = labels.argsort(stable=True), labels.bincount()
    if counts.max() == len(labels):
        raise VotenError("A mosaic needs two classes in every split. Use more images.")
    own = labels[anchors]
    count, start = counts[own], (counts.cumsum(0) - counts)[own]
    partner = by_class[start + (chances[:, 0] * (count - 1)).long()]
    partner = torch.where(partner == anchors, by_class[start + count - 1], partner)
    other = by_class[(start + count + (chances[:, 1] * (len(labels) - count)).long()) % len(labels)]
    return torch.stack([anchors, partner, other], 1).gather(1, chances[:, 2:].argsort(1))


def mosaics(images: Images, tiles: Tensor) -> Images:
    shown = images.labels[tiles]
    labels = shown.median(1).values  # of three values, two of which are equal
    return Images(
        side_by_side(images.values[tiles.flatten()]), labels, torch.arange(len(tiles)), shown == labels[:, None]
    )


def side_by_side(tiles: Tensor) -> Tensor:
    """Each three images in a row become one."""
    return torch.unflatten(tiles, 0, (-1, TILES)).movedim(1, 3).flatten(3)
