"""The image data sets, each in its publisher's format."""

import math
import struct
import tarfile
from pathlib import Path

import numpy as np

from voten.config.schema import DatasetConfig
from voten.data.files.compression import open_bytes
from voten.data.images.dataset import ImageSource
from voten.data.images.files import read_class_folders
from voten.data.published.finding import data_folder, find_copy, obtain, verify
from voten.errors import VotenError
from voten.metrics import Array
from voten.progress import SILENT, Progress

CIFAR_BATCHES = [*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin"]
CIFAR_SHAPE = (3, 32, 32)


def load_images(config: DatasetConfig, progress: Progress = SILENT, *, download: bool = True) -> ImageSource:
    assert config.images
    if config.images.format == "digits":
        return _digits()
    if config.images.format == "folder":
        if not config.path:
            raise VotenError("Name the folder that has a subfolder of images for each class: voten train FOLDER.")
        return read_class_folders(data_folder(config), config, progress)
    progress.update(f"Reading {config.name}", 0, None)
    read = _idx_splits if config.images.format == "idx" else _cifar_splits
    parts, classes = read(config, progress, download=download), list(config.classes.values())
    if any(len(x) != len(y) or x.shape[1:] != parts[0][0].shape[1:] or y.max() >= len(classes) for x, y in parts):
        raise VotenError(f"The images and labels in {data_folder(config)} do not fit each other or {config.name}.")
    progress.update(f"Reading {config.name}", 1, 1)
    images, labels = (np.concatenate(part) for part in zip(*parts, strict=True))
    return ImageSource(images, labels.astype(np.int64), classes, given_test_rows=len(parts[-1][1]))


def _digits() -> ImageSource:
    from sklearn.datasets import load_digits  # slow to import, and only needed here

    digits = load_digits()
    images = (digits.images[:, None] * (255 / 16)).round().astype(np.uint8)
    return ImageSource(images, digits.target.astype(np.int64), [str(x) for x in digits.target_names])


def _idx_splits(config: DatasetConfig, progress: Progress, *, download: bool) -> list[tuple[Array, Array]]:
    """`files` lists the training images, their labels, and then the same for testing."""
    arrays = []
    for number, (file, path) in enumerate(zip(config.files, obtain(config, progress, download=download), strict=True)):
        verify(path, file, config)
        arrays.append(_read_idx(path, dimensions=1 if number % 2 else 3))
    return [(images[:, None], labels) for images, labels in zip(arrays[::2], arrays[1::2], strict=True)]


def _read_idx(path: Path, dimensions: int) -> Array:
    content, start = _content(path), 4 + 4 * dimensions
    if len(content) <= start or content[:4] != bytes([0, 0, 8, dimensions]):
        raise VotenError(f"{path} is not an IDX file of {'labels' if dimensions == 1 else 'images'}.")
    shape = struct.unpack(f">{dimensions}I", content[4:start])
    if len(content) != start + math.prod(shape):
        raise VotenError(f"{path} is cut short or too long: its header promises {shape[0]:,} entries.")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def cifar_batches(config: DatasetConfig) -> list[Path]:
    """All the unpacked batches, or none."""
    for folder in (data_folder(config), data_folder(config) / "cifar-10-batches-bin"):
        paths = [path for name in CIFAR_BATCHES if (path := find_copy(folder, name))]
        if len(paths) == len(CIFAR_BATCHES):
            return paths
    return []


def _cifar_splits(config: DatasetConfig, progress: Progress, *, download: bool) -> list[tuple[Array, Array]]:
    """From the batches, each compressed or not, or else from the publisher's archive."""
    if paths := cifar_batches(config):
        return [_cifar_batch(_content(path), path) for path in paths]
    path = obtain(config, progress, download=download)[0]
    verify(path, config.files[0], config)
    try:
        with open_bytes(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            found = {Path(x.name).name: file.read() for x in archive if x.isfile() and (file := archive.extractfile(x))}
        return [_cifar_batch(found[name], path) for name in CIFAR_BATCHES]
    except (OSError, KeyError) as error:
        raise VotenError(f"{path} is not the binary version of CIFAR-10: {error}") from error


def _cifar_batch(content: bytes, path: Path) -> tuple[Array, Array]:
    record = 1 + math.prod(CIFAR_SHAPE)
    if not content or len(content) % record:
        raise VotenError(f"{path} is cut short, or is not the binary version of CIFAR-10.")
    records = np.frombuffer(content, np.uint8).reshape(-1, record)
    return records[:, 1:].reshape(-1, *CIFAR_SHAPE), records[:, 0]


def _content(path: Path) -> bytes:
    try:
        with open_bytes(path) as stream:
            return stream.read()
    except OSError as error:
        raise VotenError(f"Cannot read {path}: {error}") from error
