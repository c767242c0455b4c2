"""Labelled images, split into training, validation and test images, and mosaics of them."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pydantic

from voten.config.schema import DatasetConfig
from voten.config.strict import STRICT
from voten.data.dataset import Rows
from voten.data.encoding import class_number
from voten.data.splitting import split
from voten.errors import VotenError
from voten.metrics import Array
from voten.objectives import Classes, Objective

TILES = 3  # in a mosaic


@dataclass(frozen=True)
class Images(Rows):
    """`values` are bytes `[image, channel, height, width]`."""

    majority: Array  # [image, tile]: the tiles that show the label. A plain image has none.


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
    images: Array
    labels: Array
    classes: list[str]
    given_test_rows: int = 0  # at the end, if the publisher chose them
    range: tuple[float, float] | None = None  # as the encoding's


@dataclass(frozen=True)
class ImageDataset:
    encoding: ImageEncoding
    splits: dict[str, Images]
    tiles: Images  # the training images themselves, from which training may draw new mosaics
    fingerprint: str


def plain_images(values: Array, labels: Array, start: int = 0) -> Images:
    return Images(values, labels, np.arange(len(labels)) + start, np.zeros((len(labels), 0), bool))


def prepare_images(source: ImageSource, config: DatasetConfig) -> ImageDataset:
    parts = split(source.labels, source.given_test_rows, config)
    plain = splits = {name: plain_images(source.images[rows], source.labels[rows]) for name, rows in parts.items()}
    if config.images and config.images.mosaic:
        random = np.random.RandomState(config.split_seed)
        splits = {
            name: mosaics(images, choose_tiles(images.labels, images.numbers, _chances(random, len(images))))
            for name, images in plain.items()
        }
    digest = hashlib.sha256()
    for images in splits.values():
        digest.update(images.values.tobytes() + images.labels.astype("<i8").tobytes())
    channels, height, width = splits["train"].values.shape[1:]
    encoding = ImageEncoding(source.classes, (channels, height, width), source.range)
    return ImageDataset(encoding, splits, plain["train"], f"sha256:{digest.hexdigest()}")


def _chances(random: np.random.RandomState, count: int) -> Array:
    return random.random_sample((count, 2 + TILES))


def choose_tiles(labels: Array, anchors: Array, chances: Array) -> Array:
    """`[anchor, tile]`: each anchor, another image of its class and one of another class, in random order.

    `chances` `[anchor, 2 + TILES]` are uniform in [0, 1). An image that is alone in its class is shown twice.
    """
    by_class, counts = labels.argsort(stable=True), np.bincount(labels)
    if counts.max() == len(labels):
        raise VotenError("A mosaic needs two classes in every split. Use more images.")
    own = labels[anchors]
    count, start = counts[own], (counts.cumsum(0) - counts)[own]
    partner = by_class[start + (chances[:, 0] * (count - 1)).astype(int)]
    partner = np.where(partner == anchors, by_class[start + count - 1], partner)
    other = by_class[(start + count + (chances[:, 1] * (len(labels) - count)).astype(int)) % len(labels)]
    return np.take_along_axis(np.stack([anchors, partner, other], 1), chances[:, 2:].argsort(1), 1)


def mosaics(images: Images, tiles: Array) -> Images:
    shown = images.labels[tiles]
    labels = np.sort(shown, 1)[:, 1]  # the middle one of three values, two of which are equal
    return Images(side_by_side(images.values[tiles.flatten()]), labels, np.arange(len(tiles)), shown == labels[:, None])


def side_by_side(tiles: Array) -> Array:
    """Each three images in a row become one."""
    return np.concatenate([tiles[place::TILES] for place in range(TILES)], axis=3)
