"""Publishers' formats, users' image files, and mosaics."""

import gzip
import io
import lzma
import struct
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from voten import VotenError
from voten.config.composer import compose_config
from voten.data.images.dataset import ImageEncoding, choose_tiles, prepare_images
from voten.data.images.files import read_images
from voten.data.images.sources import CIFAR_BATCHES, load_images
from voten.progress import SILENT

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
    chances = torch.rand(len(labels), 5, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    for anchor, tiles in enumerate(choose_tiles(torch.tensor(labels), torch.arange(len(labels)), chances).tolist()):
        own = [tile for tile in tiles if labels[tile] == labels[anchor]]
        assert (anchor in own, len(own), len(set(own))) == (True, 2, min(2, labels.count(labels[anchor])))


def test_mosaics_keep_to_their_split_and_mark_their_majority():
    plain, config = (compose_config([f"dataset={name}"]).dataset for name in ("digits", "digits_mosaic"))
    singles, mosaics = (prepare_images(load_images(x), x).splits for x in (plain, config))
    for name, images in mosaics.items():
        label_of = {
            x.numpy().tobytes(): int(y) for x, y in zip(singles[name].values, singles[name].labels, strict=True)
        }
        shown = torch.tensor([[label_of[tile.numpy().tobytes()] for tile in x.chunk(3, 2)] for x in images.values])
        assert torch.equal(images.labels, singles[name].labels)
        assert torch.equal(images.majority, shown == images.labels[:, None])
    assert mosaics["train"].majority.float().mean(0).tolist() == pytest.approx([2 / 3] * 3, abs=0.05)


def test_an_image_reads_the_same_however_it_was_saved():
    grey = IMAGES[0, 0, :4, :6].copy()
    grey[0, 0], exif = 255, Image.Exif()
    image = Image.fromarray(grey)
    exif[0x0112] = 6  # to be turned a quarter to the right
    image.save("plain.PNG")
    image.convert("RGB").save("colour.bmp")
    image.convert("P").save("palette.gif")
    image.transpose(Image.Transpose.ROTATE_90).save("turned.png", exif=exif)
    Image.fromarray(grey.astype(np.uint16) * 257).save("deep.png")
    clear = image.convert("RGBA")
    clear.putpixel((0, 0), (0, 0, 0, 0))
    clear.save("clear.png")
    [found] = read_images(sorted(Path().iterdir()), ImageEncoding(["a", "b"], (1, 4, 6)), SILENT)
    assert np.array_equal(found.values, np.broadcast_to(grey, (6, 1, 4, 6)))
