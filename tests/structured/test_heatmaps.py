"""The heatmap methods against Captum, and against their formulas written out with loops."""

import warnings
from functools import cache

import pytest
import torch
from by_loops import deep_taylor_by_loops, lrp_by_loops, recurrent, through
from captum.attr import GuidedBackprop, Saliency
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from voten import VotenError, deep_taylor, guided_backprop, lrp, sensitivity
from voten.config.composer import compose_config
from voten.data.images.dataset import ImageEncoding
from voten.structured.building import build_image_network
from voten.structured.heatmaps import heatmaps
from voten.structured.recurrent import RLstmCell

CELLS = ["shallow", "deep", "conv_deep", "rlstm", "conv_rlstm"]
CLASSES = 3


def roughened(network, seed):
    """In float64, with biases below 0, and weights that lean to the positive so that there is evidence to explain."""
    torch.manual_seed(seed)
    for name, parameter in network.double().named_parameters():
        noise = torch.randn_like(parameter)
        if name.endswith("weight"):
            parameter.data = (noise + 0.3) / parameter[0].numel() ** 0.5
        else:
            parameter.data = noise if "gates" in name else -0.02 * noise.abs()
    return network.eval()


def pixels(*shape, seed=0):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64) * 2 - 1


def every_layer_type(seed=0):
    layers = nn.Sequential(
        nn.Sequential(nn.Conv2d(2, 3, 3, padding=1), nn.MaxPool2d(2, ceil_mode=True), nn.ReLU()),
        nn.Conv2d(3, 4, 3, padding=2, stride=2),
        nn.ReLU(),
        nn.AvgPool2d(2, ceil_mode=True),
        nn.Flatten(),
        nn.Dropout(0.5),
        nn.Linear(16, 5, bias=False),
        nn.ReLU(),
        nn.Linear(5, CLASSES),
    )
    return roughened(layers, seed)


@cache
def small_config(name):
    applies = {"hidden=4": True, "slices=2": True, "encoder=[5]": name != "shallow", "state=3": "lstm" not in name}
    applies |= {"stem=[[2,5],[3,3]]": "conv" in name, "head=[4]": "deep" in name}
    sizes = [size for size in applies if applies[size]]
    return compose_config(["dataset=digits_mosaic", f"structure={name}", *(f"structure.{x}" for x in sizes)])


def small_cell(name, seed=0):
    return roughened(build_image_network(small_config(name).structure, ImageEncoding(list("abc"), (1, 4, 18))), seed)


def test_dtd_is_the_formula_for_every_layer_type():
    model, images = every_layer_type(), pixels(3, 2, 7, 7)
    targets = model(images).argmax(1)
    for image, target, found in zip(images, targets, deep_taylor(model.train(), images), strict=True):
        assert found.sum() > 0.01
        torch.testing.assert_close(found, deep_taylor_by_loops(through, model, image, target))
    assert model.training
    assert all(parameter.grad is None for parameter in model.parameters())


@pytest.mark.parametrize("name", CELLS)
def test_dtd_is_the_formula_for_each_cell(name):
    network, images = small_cell(name, seed=1), pixels(1, 1, 4, 18, seed=1)
    target = network(images).argmax(1)
    [found] = heatmaps(network, images, "dtd", target)
    assert found[..., :-3].sum() > 0  # some has gone back in time
    torch.testing.assert_close(found[0], deep_taylor_by_loops(recurrent, network, images[0], target[0]))


@pytest.mark.parametrize("conserve", [True, False])
def test_lrp_is_the_formula_for_every_layer_type(conserve):
    model, images = every_layer_type(), pixels(CLASSES, 2, 7, 7)
    for layer in (model[1], model[-1]):
        layer.bias.data[::2] += 0.2
    for target, found in enumerate(lrp(model, images, torch.arange(CLASSES), gamma=0.4, conserve=conserve)):
        assert found.min() < 0 < found.max()
        torch.testing.assert_close(found, lrp_by_loops(through, model, images[target], target, 0.4, conserve))


@pytest.mark.parametrize("name", CELLS)
def test_lrp_is_the_formula_for_each_cell(name):
    network, images = small_cell(name, seed=1), pixels(1, 1, 4, 18, seed=1)
    target = network(images).argmax(1)
    [found] = heatmaps(network, images, "lrp", target)
    assert found[..., :-3].any()
    torch.testing.assert_close(
        found[0], lrp_by_loops(recurrent, network, images[0], target[0], 0.25, True, dense_gamma=4)
    )


@pytest.mark.parametrize("explain", [sensitivity, guided_backprop, deep_taylor, lrp])
def test_a_class_against_another_is_one_unit_with_the_difference_of_their_weights(explain):
    model, images = every_layer_type(), pixels(4, 2, 7, 7)
    first, second = model(images)[0].argsort(descending=True)[:2].tolist()
    found, last = explain(model, images, first, against=second), model[-1]
    last.weight.data, last.bias.data = (
        last.weight.data - last.weight.data[second],
        last.bias.data - last.bias.data[second],
    )
    assert found.any()
    with warnings.catch_warnings(action="ignore"):  # the difference of two biases may be positive
        torch.testing.assert_close(found, explain(model, images, first))


class Unrolled(nn.Module):
    """A cell written plainly, with its ReLUs as modules so that Captum finds them."""

    def __init__(self, network, fixed_gates):
        super().__init__()
        self.network, self.relu, self.fixed_gates = network, nn.ReLU(), fixed_gates

    def forward(self, images):
        cell = self.network.cell
        memory = state = images.new_zeros(len(images), 4 if isinstance(cell, RLstmCell) else 3)
        for part in images.split(3, dim=3):
            both = torch.cat([self.network.encoder(part), state], 1)
            if isinstance(cell, RLstmCell):
                admit, keep, show = cell.gates(both.detach() if self.fixed_gates else both).sigmoid().chunk(3, 1)
                memory = keep * memory + admit * self.relu(cell.candidate(both))
                hidden = state = show * memory
            else:
                hidden = self.relu(cell.to_hidden(both))
                state = self.relu(cell.to_state(hidden))
        return self.network.head(hidden)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["sequential", *CELLS])
@pytest.mark.parametrize(("method", "peer"), [("sa", Saliency), ("gb", GuidedBackprop)])
def test_sa_and_gb_are_captums_squared(name, method, peer):
    targets = torch.tensor([0, 1, 2, 0])
    if name == "sequential":
        plain, images = every_layer_type(), pixels(4, 2, 7, 7)
        found = {"sa": sensitivity, "gb": guided_backprop}[method](plain, images, targets)
    else:
        network, images = small_cell(name), pixels(4, 1, 4, 18)
        plain, [found] = Unrolled(network, method == "gb"), heatmaps(network, images, method, targets)
    assert found.max() > 0
    torch.testing.assert_close(found, peer(plain).attribute(images, target=targets).square(), atol=1e-20, rtol=1e-7)


@given(st.sampled_from(CELLS), st.integers(0, 10**6))
def test_the_logit_is_conserved_and_dtd_is_never_negative_and_ignores_its_batch(name, seed):
    network, images = small_cell(name, seed).float(), pixels(6, 1, 4, 18, seed=seed).float()
    images[0], images[1], targets = -1, 1, torch.arange(6) % CLASSES
    [found] = heatmaps(network, images, "dtd", targets)
    assert found.min() >= 0
    logits = network(images).gather(1, targets[:, None])[:, 0]
    torch.testing.assert_close(found.sum((1, 2, 3)), logits.relu(), atol=1e-6, rtol=1e-4)
    torch.testing.assert_close(heatmaps(network, images[3:4], "dtd", targets[3:4])[0], found[3:4])
    [signed] = heatmaps(network, images, "lrp", targets)
    heard = logits != network.head[-1].bias[targets]  # a logit that is its bias alone has no term to give to
    torch.testing.assert_close(signed.sum((1, 2, 3)), logits * heard, atol=1e-5, rtol=1e-4)


def test_dtd_by_hand_with_other_bounds():
    model = nn.Sequential(nn.Linear(2, 1))
    model[0].weight.data, model[0].bias.data = torch.tensor([[4.0, -1.0]]), torch.tensor([-0.5])
    # The logit is 2.25; z is 4·(0.75 − 0) and −1·(0.25 − 1).
    found, for_class_0 = (deep_taylor(model, torch.tensor([[0.75, 0.25]]), x, low=0, high=1) for x in (1, 0))
    torch.testing.assert_close(found, 2.25 * torch.tensor([[3, 0.75]]) / 3.75)
    assert not for_class_0.any()


def test_bad_inputs_and_targets_are_refused_and_a_positive_bias_is_told():
    model, images = every_layer_type(), pixels(2, 2, 7, 7)
    with pytest.raises(VotenError, match="low= and high="):
        deep_taylor(model, images * 255)
    with pytest.raises(VotenError, match="from 0 to 2"):
        sensitivity(model, images, 3)
    with warnings.catch_warnings(action="error"):
        deep_taylor(model, images)
    model[1].bias.data[0] = 0.1
    with pytest.warns(UserWarning, match=r"positive biases in layer 1 \(Conv2d\)"):
        deep_taylor(model, images)
