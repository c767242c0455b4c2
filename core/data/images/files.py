"""A user's own image files."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from voten.data.encoding import natural_order
from voten.data.images.dataset import ImageEncoding, Images, ImageSource, plain_images
from voten.errors import VotenError, listed
from voten.progress import Progress

LONGEST_SIDE = 32  # pixels, unless the user sets a size
FILES_AT_ONCE = 256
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


def read_class_folders(folder: Path, size: tuple[int, int] | None, progress: Progress) -> ImageSource:
    """`folder/<class>/`, or `folder/train/<class>/` beside `folder/test/<class>/`."""
    inner, test = _subfolders(folder), {}
    if "train" in inner and _subfolders(inner["train"]):
        test = labelled_files(inner["test"], progress) if "test" in inner else {}
        if unused := sorted(set(inner) - {"train", "test"}):
            progress.notice(f"Only the subfolders train and test are read, not {listed(unused)}.")
        folder = inner["train"]
    files = labelled_files(folder, progress) | test
    classes = sorted(set(files.values()), key=natural_order)
    if len(classes) < 2:
        raise VotenError(f"{folder} has only the class '{classes[0]}'. A model needs two classes or more.")

    sizes: Counter[tuple[int, int]] = Counter()
    channels = 1
    for file in files:
        with _opened(file) as image:
            sizes[image.height, image.width] += 1
            channels = channels if image.mode in GREY_MODES else 3
    if size is None:
        height, width = sizes.most_common(1)[0][0]
        shrink = min(1, LONGEST_SIDE / max(height, width))
        size = max(1, round(height * shrink)), max(1, round(width * shrink))
    encoding = ImageEncoding(classes, (channels, *size))
    images = torch.cat([part.values for part in read_images(list(files), encoding, progress)])
    return ImageSource(images, torch.tensor([classes.index(name) for name in files.values()]), classes, len(test))


def read_images(files: list[Path], encoding: ImageEncoding, progress: Progress) -> Iterator[Images]:
    """The files in order, a chunk at a time, in the model's size and colours. They have no labels."""
    (channels, height, width), resized = encoding.shape, 0
    for start in range(0, len(files), FILES_AT_ONCE):
        images = []
        for file in files[start : start + FILES_AT_ONCE]:
            with _opened(file) as image:
                resized += image.size != (width, height)
                images.append(_as_bytes(image, channels, height, width))
        progress.update("Reading images", start + len(images), len(files))
        yield plain_images(torch.stack(images), torch.full((len(images),), -1), start)
    if resized:
        progress.notice(f"Resized {resized:,} of {len(files):,} images to {height} pixels high and {width} wide.")


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(file) as image:
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise VotenError(f"Cannot read {file} as an image ({error}). Replace or remove it.") from error


def _as_bytes(image: Image.Image, channels: int, height: int, width: int) -> Tensor:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        values = np.asarray(image, np.float64)
        full = 65535 if image.mode.startswith("I") else 1 if values.max() <= 1 else 255
        image = Image.fromarray((values / full * 255).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("L" if channels == 1 else "RGB").resize((width, height), Image.Resampling.BILINEAR)
    return torch.tensor(np.asarray(image)).view(height, width, channels).permute(2, 0, 1)
