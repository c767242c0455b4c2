"""Publishers' formats, users' image files, and mosaics."""

import gzip
import io
import itertools
import lzma
import struct
import tarfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from voten import VotenError
from voten.config.composer import compose_config
from voten.data.images.dataset import ImageEncoding, choose_tiles, prepare_images
from voten.data.images.files import read_images
from voten.data.images.sources import CIFAR_BATCHES, load_images
from voten.progress import SILENT, Lines
from voten.runs.opening import open_run

IMAGES = np.random.default_rng(0).integers(256, size=(30, 3, 32, 32), dtype=np.uint8)
LABELS = np.arange(30, dtype=np.uint8) % 10


def source(name, *settings):
    return load_images(compose_config([f"dataset={name}", "dataset.path=.", *settings]).dataset)


def write_idx(pack, suffix):
    for split, part in [("train", slice(20)), ("t10k", slice(20, 30))]:
        for kind, array in [("images-idx3", IMAGES[part, 0, :5, :7]), ("labels-idx1", LABELS[part])]:
            header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
            Path(f"{split}-{kind}-ubyte{suffix}").write_bytes(pack(header + array.tobytes()))


@pytest.mark.parametrize(("pack", "suffix"), [(bytes, ""), (gzip.compress, ".gz"), (lzma.compress, ".xz")])
def test_idx_files_are_read_compressed_or_not(pack, suffix):
    write_idx(pack, suffix)
    found = source("fashion_mnist", "dataset.verify=false")
    assert np.array_equal(found.images, IMAGES[:, :1, :5, :7])
    assert (found.labels.tolist(), found.given_test_rows) == (LABELS.tolist(), 10)


def test_idx_files_that_are_absent_changed_or_cut_are_refused():
    with pytest.raises(VotenError, match=r"Put https.*train-images-idx3-ubyte.gz at"):
        source("mnist")
    write_idx(bytes, "")
    with pytest.raises(VotenError, match="checksum differs"):
        source("mnist")
    write_idx(lambda content: content[:-1], "")
    with pytest.raises(VotenError, match="cut short"):
        source("mnist", "dataset.verify=false")


@pytest.mark.parametrize("form", ["plain", "xz", "archive"])
def test_cifar_is_read_as_batches_or_as_the_archive(form):
    records = np.column_stack([LABELS, IMAGES.reshape(30, -1)])
    with tarfile.open("cifar-10-binary.tar.gz" if form == "archive" else "unused.tar.gz", "w:gz") as archive:
        for name, batch in zip(CIFAR_BATCHES, np.split(records, 6), strict=True):
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = batch.size
            archive.addfile(member, io.BytesIO(batch.tobytes()))
            if form != "archive":
                Path(f"{name}.xz" if form == "xz" else name).write_bytes(
                    (lzma.compress if form == "xz" else bytes)(batch.tobytes())
                )
    found = source("cifar10", "dataset.verify=false")
    assert np.array_equal(found.images, IMAGES)
    assert (found.labels.tolist(), found.given_test_rows) == (LABELS.tolist(), 5)


@given(st.lists(st.integers(0, 4), min_size=2, max_size=30).filter(lambda x: len(set(x)) > 1), st.integers(0, 99))
def test_a_mosaic_has_its_image_another_of_its_class_and_one_of_another(labels, seed):
    chances = np.random.default_rng(seed).random((len(labels), 5))
    for anchor, tiles in enumerate(choose_tiles(np.array(labels), np.arange(len(labels)), chances).tolist()):
        own = [tile for tile in tiles if labels[tile] == labels[anchor]]
        assert (anchor in own, len(own), len(set(own))) == (True, 2, min(2, labels.count(labels[anchor])))


def test_mosaics_keep_to_their_split_and_mark_their_majority():
    plain, config = (compose_config([f"dataset={name}"]).dataset for name in ("digits", "digits_mosaic"))
    singles, mosaics = (prepare_images(load_images(x), x).splits for x in (plain, config))
    for name, images in mosaics.items():
        label_of = {x.tobytes(): int(y) for x, y in zip(singles[name].values, singles[name].labels, strict=True)}
        shown = np.array([[label_of[tile.tobytes()] for tile in np.split(x, 3, 2)] for x in images.values])
        assert np.array_equal(images.labels, singles[name].labels)
        assert np.array_equal(images.majority, shown == images.labels[:, None])
    assert mosaics["train"].majority.mean(0).tolist() == pytest.approx([2 / 3] * 3, abs=0.05)


def test_an_image_reads_the_same_however_it_was_saved():
    grey = IMAGES[0, 0, :4, :6].copy()
    grey[0, 0], exif = 255, Image.Exif()
    image = Image.fromarray(grey)
    exif[0x0112] = 6  # to be turned a quarter to the right
    image.save("plain.PNG")
    image.convert("RGB").save("colour.bmp")
    image.convert("P").save("palette.gif")
    for name in ("turned.png", "turned.tif"):
        image.transpose(Image.Transpose.ROTATE_90).save(name, exif=exif)
    Image.fromarray(grey.astype(np.uint16) * 257).save("deep.png")
    clear = image.convert("RGBA")
    clear.putpixel((0, 0), (0, 0, 0, 0))
    clear.save("clear.png")
    [found] = read_images(sorted(Path().iterdir()), ImageEncoding(["a", "b"], (1, 4, 6)), SILENT)
    assert np.array_equal(found.values, np.broadcast_to(grey, (7, 1, 4, 6)))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_the_size_is_that_of_the_upright_images(voten, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    for name, number in itertools.product("ab", range(10)):
        Path("photos", name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(IMAGES[number, 0, :4, :6]).save(f"photos/{name}/{number}.{suffix}", exif=exif)
    done = voten("train", "photos", "train.epochs=1", "--out", "run")
    assert open_run(Path("run")).encoding.shape[1:] == (6, 4)
    assert "Resized" not in done.err


def save_deep_colours(path, values):
    """A PNG of 16 bits to a colour, which Pillow cannot write."""

    def chunk(name, content):
        return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))

    height, width, channels = values.shape
    header = struct.pack(">2I5B", width, height, 16, {3: 2, 4: 6}[channels], 0, 0, 0)
    lines = b"".join(b"\0" + line.astype(">u2").tobytes() for line in values)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


SHADES = np.random.default_rng(0).permuted(np.tile(np.arange(256), (12, 1)), axis=1).reshape(12, 16, 16)
DEEP = {
    "10 bits.tif": lambda x: (4 * x).astype(np.uint16),
    "offset.png": lambda x: (30_000 + x).astype(np.uint16),
    "signed.tif": lambda x: (9 * x - 1000).astype(np.int32),
    "tiny.tif": lambda x: (x * 1e-6).astype(np.float32),
    "colours.png": lambda x: np.dstack([16 * x] * 3),
    "opaque.png": lambda x: np.dstack([16 * x] * 3 + [np.full_like(x, 65535)]),
}


def deep_folder(name, shades=SHADES):
    for number, values in enumerate(map(DEEP[name], shades)):
        (path := Path("deep", "ab"[number // 6], f"{number:02} {name}")).parent.mkdir(parents=True, exist_ok=True)
        save_deep_colours(path, values) if values.ndim == 3 else Image.fromarray(values).save(path)
    return compose_config(["dataset=folder", "dataset.path=deep"]).dataset


@pytest.mark.parametrize("name", DEEP)
def test_deep_images_keep_their_shades_apart(name):
    found = load_images(deep_folder(name)).images
    assert np.array_equal(found, np.broadcast_to(SHADES[:, None], found.shape))


def test_a_hot_pixel_does_not_blacken_deep_images():
    shades = SHADES.copy()
    shades[:, 0, 0] = 16_000
    assert len(np.unique(load_images(deep_folder("10 bits.tif", shades)).images)) > 50


def test_a_run_keeps_its_range_and_one_without_any_reads_as_it_did(voten):
    config = deep_folder("10 bits.tif")
    assert "0 is taken as black and 1020 as white" in voten("train", "deep", "train.epochs=1", "--out", "run").err
    Image.fromarray(DEEP["10 bits.tif"](SHADES[0] // 2)).save("dim.tif")
    [dim] = read_images([Path("dim.tif")], open_run("run").encoding, SILENT)
    assert np.array_equal(dim.values[0, 0], SHADES[0] // 2)
    Image.fromarray(SHADES[0].astype(np.uint8)).save("plain.png")
    assert "1 images have 8 bits" in voten("predict", "run", "--input", "plain.png", "--output", "out.csv").err

    told = []
    older = load_images(replace(config, images=replace(config.images, range=None)), Lines(told.append))
    assert np.array_equal(older.images[:, 0], (4 * SHADES / 257).round())
    assert "12 images are nearly all black" in told[-1]
