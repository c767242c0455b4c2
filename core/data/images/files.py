"""A user's own image files."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from voten.config.schema import DatasetConfig
from voten.data.encoding import natural_order
from voten.data.images.dataset import ImageEncoding, Images, ImageSource, plain_images
from voten.data.images.pixels import SIXTEEN_BITS, as_bytes, fitted_range, is_deep, opened, upright_size
from voten.data.splitting import split
from voten.errors import VotenError, listed
from voten.memory import check_memory
from voten.progress import Progress

LONGEST_SIDE = 32  # pixels, unless the user sets a size
FILES_AT_ONCE = 256
COPIES, MOSAIC_COPIES = 4, 12  # of the images, while they are split
FEW_SHADES = 8  # of 256
GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F")


def find_images(path: Path, progress: Progress) -> list[Path]:
    """The file itself, or a folder's images at any depth, by name. Hidden files are passed over."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise VotenError(f"There is no image or folder {path}.")
    suffixes = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    files = sorted(x for x in path.rglob("*") if x.is_file() and not any(map(_hidden, x.relative_to(path).parts)))
    if others := [file.name for file in files if file.suffix.lower() not in suffixes]:
        progress.notice(f"In {path}, these are not images and were left out: {listed(others, most=3)}.")
    if len(others) == len(files):
        raise VotenError(f"{path} holds no image.")
    return [file for file in files if file.suffix.lower() in suffixes]


def _hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX")) or name in ("Thumbs.db", "desktop.ini")


def _subfolders(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise VotenError(f"{folder} is not a folder with a subfolder of images for each class.")
    return {path.name: path for path in folder.iterdir() if path.is_dir() and not _hidden(path.name)}


def labelled_files(folder: Path, progress: Progress) -> dict[Path, str]:
    """Each image under `folder`, with the name of the subfolder that it is in."""
    classes = _subfolders(folder)
    if not classes:
        raise VotenError(f"{folder} has no subfolders. Put the images of each class in a subfolder of that name.")
    return {file: name for name in sorted(classes, key=natural_order) for file in find_images(classes[name], progress)}


def read_class_folders(folder: Path, config: DatasetConfig, progress: Progress) -> ImageSource:
    """`folder/<class>/`, or `folder/train/<class>/` beside `folder/test/<class>/`."""
    settings, inner, test = config.images, _subfolders(folder), {}
    assert settings
    if "train" in inner and _subfolders(inner["train"]):
        test = labelled_files(inner["test"], progress) if "test" in inner else {}
        if unused := sorted(set(inner) - {"train", "test"}):
            progress.notice(f"Only the subfolders train and test are read, not {listed(unused)}.")
        folder = inner["train"]
    files = labelled_files(folder, progress) | test
    classes = sorted(set(files.values()), key=natural_order)
    if len(classes) < 2:
        raise VotenError(f"{folder} has only the class '{classes[0]}'. A model needs two classes or more.")

    labels = np.array([classes.index(name) for name in files.values()])
    training = set(split(labels, len(test), config)["train"].tolist())
    sizes: Counter[tuple[int, int]] = Counter()
    channels, deep = 1, []
    for number, file in enumerate(files):
        with opened(file) as image:
            sizes[upright_size(image)] += 1
            channels = channels if image.mode in GREY_MODES else 3
            deep += [file] if number in training and is_deep(image) else []
    height, width = settings.size or _shrunk(*sizes.most_common(1)[0][0])
    check_memory(
        (MOSAIC_COPIES if settings.mosaic else COPIES) * len(files) * channels * height * width,
        f"Holding {len(files):,} images of {height:,} by {width:,} pixels",
        "Use fewer, or a smaller dataset.images.size.",
    )
    span = (fitted_range(deep) if deep else None) if settings.range == "auto" else settings.range
    if deep and span and span != SIXTEEN_BITS:
        progress.notice(
            f"In images of over 8 bits, {span[0]:g} is taken as black and {span[1]:g} as white. "
            "'dataset.images.range=[BLACK,WHITE]' sets others."
        )
    encoding = ImageEncoding(classes, (channels, height, width), span)
    images = np.concatenate([part.values for part in read_images(list(files), encoding, progress)])
    return ImageSource(images, labels, classes, len(test), span)


def _shrunk(height: int, width: int) -> tuple[int, int]:
    shrink = min(1, LONGEST_SIDE / max(height, width))
    return max(1, round(height * shrink)), max(1, round(width * shrink))


def read_images(files: list[Path], encoding: ImageEncoding, progress: Progress) -> Iterator[Images]:
    """The files in order, a chunk at a time, in the model's size and colours. They have no labels."""
    (_, height, width), stretched = encoding.shape, encoding.range not in (None, SIXTEEN_BITS)
    resized, blank, shallow = 0, [], []
    for start in range(0, len(files), FILES_AT_ONCE):
        images = []
        for file in files[start : start + FILES_AT_ONCE]:
            with opened(file) as image:
                deep = is_deep(image)
                images.append(as_bytes(image, file, encoding.shape, encoding.range))
                resized += upright_size(image) != (height, width)
            shades = images[-1].max() - (images[-1].min() if deep else 0)
            blank += [file.name] if shades < FEW_SHADES else []
            shallow += [file.name] if stretched and not deep else []
        progress.update("Reading images", start + len(images), len(files))
        yield plain_images(np.array(images), np.full(len(images), -1), start)
    if resized:
        progress.notice(f"Resized {resized:,} of {len(files):,} images to {height} pixels high and {width} wide.")
    if blank:
        progress.notice(
            f"{len(blank):,} images are nearly all black, or of one shade, as the model reads them: "
            f"{listed(blank, most=3)}. If they are not, save them as PNG, on the scale of the training images."
        )
    if shallow:
        progress.notice(
            f"{len(shallow):,} images have 8 bits, and the model's range of values is from deeper ones. Check that "
            f"black and white mean the same in them: {listed(shallow, most=3)}."
        )
