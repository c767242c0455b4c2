"""The image networks' structures, and the measures of their heatmaps."""

import math

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr
from torch import nn

from voten.config.composer import compose_config
from voten.data.images.dataset import ImageEncoding, mosaics, plain_images
from voten.structured.augmenting import augmented
from voten.structured.building import build_image_network
from voten.structured.measures import (
    EVEN_SPREAD,
    cosine_distance,
    cosine_similarity,
    flipping_falls,
    positive_share,
    rank_correlation,
    runner_up,
)
from voten.structured.network import evidence_loss
from voten.structured.pairs import make_pairs

PARAMETERS = {"shallow": 184_330, "deep": 153_578, "conv_deep": 151_802, "rlstm": 150_792, "conv_rlstm": 152_410}


def build(name, shape, classes, *settings):
    data = "mnist_mosaic" if name in PARAMETERS else "mnist"
    config = compose_config([f"dataset={data}", f"structure={name}", *settings])
    return build_image_network(config.structure, ImageEncoding([str(n) for n in range(classes)], shape))


@pytest.mark.parametrize(("name", "count"), PARAMETERS.items())
def test_the_cells_have_the_published_sizes(name, count):
    network = build(name, (1, 28, 84), 10)
    assert sum(parameter.numel() for parameter in network.parameters()) == count
    assert network.slice_width == 7


@pytest.mark.parametrize("name", [*PARAMETERS, "block"])
@pytest.mark.parametrize(("shape", "classes"), [((3, 5, 33), 7), ((1, 1, 3), 2)])
def test_any_size_and_number_of_classes_will_do(name, shape, classes):
    assert build(name, shape, classes)(torch.zeros(2, *shape)).shape == (2, classes)


@pytest.mark.parametrize(
    ("name", "penalty"), [("unrestricted", 0), ("block", 0), ("l1", 0.5 * 18), ("l1_plus", 0.5 * 9)]
)
def test_the_penalty_by_hand(name, penalty):
    network = build(name, (1, 2, 2), 2, "structure.dense=[4]", "structure.layers=1", "structure.penalty=0.5")
    [weight] = network.structured_weights()
    weight.data = torch.tensor([[1.0, -2, 3, -4], [-5, 6, -7, 8]])  # off the blocks: 3, −4, −5 and 6
    assert torch.as_tensor(network.penalty()).item() == penalty
    network.constrain()
    assert (weight.tolist() == [[1, -2, 0, 0], [0, 0, -7, 8]]) == (name == "block")


def test_only_gate_biases_may_be_positive():
    network = build("conv_rlstm", (1, 8, 24), 3)
    for parameter in network.parameters():
        nn.init.ones_(parameter)
    network.constrain()
    assert [name for name, x in network.named_parameters() if "bias" in name and x.max() > 0] == ["cell.gates.bias"]


def test_the_loss_has_one_more_logit_at_zero():
    assert evidence_loss(torch.tensor([[1.0, 2.0]]), torch.tensor([0])) == pytest.approx(
        -math.log(math.e / (math.e + math.e**2 + 1))
    )


def test_ecs_by_hand():
    tiles = torch.tensor([[0.9, 0.1, 0], [0.5, 0.3, 0.2], [0.1, 0.1, 0.8], [1, 1, 1], [0, 0, 0]])
    relevance = tiles.repeat_interleave(2, 1)[:, None, None].expand(-1, 3, 2, -1)
    found = cosine_similarity(relevance, torch.tensor([[True, True, False]] * 5))
    assert found.tolist() == pytest.approx([0.780869, 0.917663, 0.174078, EVEN_SPREAD, math.nan], abs=1e-6, nan_ok=True)


def test_ecd_by_hand():
    first, second = (
        torch.tensor([[3.0, 4], [1, 0], [1e-30, 0], [0, 0]]),
        torch.tensor([[4.0, 3], [0, 2], [5e-30, 0], [1, 1]]),
    )
    assert cosine_distance(first, second).tolist() == pytest.approx([1 - 24 / 25, 1, 0, math.nan], nan_ok=True)
    assert runner_up(torch.tensor([[3.0, 1, 2], [3, 1, 2]]), torch.tensor([0, 1])).tolist() == [2, 0]


def test_the_positive_share_by_hand():
    relevance = torch.tensor([[[[3.0, -9, 2]], [[-1, 1, 4]]], [[[-1.0, 0, 0]], [[0, 0, 0]]]])  # pixels: 2, −8 and 6
    found = positive_share(relevance, torch.tensor([[1, 0.5, 0]] * 2))
    assert found.tolist() == pytest.approx([0.25, math.nan], nan_ok=True)


@pytest.mark.parametrize("mosaic", [False, True])
def test_a_pair_shows_each_class_where_it_says(mosaic):
    labels = np.arange(12) % 3
    images = plain_images(np.tile(np.uint8(20 * labels).reshape(-1, 1, 1, 1), (1, 1, 2, 5)), labels)
    pairs = make_pairs(mosaics(images, (np.arange(12)[:, None] + [1, 0, 3]) % 12) if mosaic else images)
    first, second = pairs.classes.T[..., None]
    assert (first != second).all()
    assert pairs.pictures[:, 0, 0].tolist() == (20 * (pairs.first * first + (1 - pairs.first) * second)).tolist()


def test_pixel_flipping_by_hand():
    model = nn.Sequential(nn.Flatten(), nn.Linear(4, 1, bias=False))
    model[1].weight.data = torch.tensor([[1.0, 2, 4, 8]])
    relevance = torch.tensor([[[[0.2, 0.9], [0.0, 0.5]]]])
    falls = flipping_falls(
        model, torch.ones(1, 1, 2, 2), torch.tensor([0]), relevance, torch.zeros(1, 2, 2), [0.25, 0.5, 1]
    )
    assert falls.tolist() == [[2, 10, 15]]


def test_rank_correlation_is_scipys():
    first, second = torch.randint(4, (2, 1, 1, 5, 5), generator=torch.Generator().manual_seed(0)).float()
    assert rank_correlation(first, second).item() == pytest.approx(spearmanr(first.flatten(), second.flatten())[0])


def test_augmenting_only_moves_and_mirrors():
    torch.manual_seed(0)
    images = torch.tensor([[[[1, 2, 3]]]], dtype=torch.uint8).expand(200, 1, 1, 3)
    found = set(map(tuple, augmented(images, 1, mirror=True).flatten(1).tolist()))
    assert found == {(1, 2, 3), (1, 1, 2), (2, 3, 3), (3, 2, 1), (2, 1, 1), (3, 3, 2)}
