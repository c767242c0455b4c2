"""`dtd` and `lrp` beside Zennit with the same rules: on the MNIST CNN of `voten reproduce cnn`, and on ResNet-50.

Install `transformers`, and Zennit with `pip install --no-deps zennit`. It asks for torchvision, which would replace the
torch build. Only its helpers for torchvision's own models need that, so they are left out.
"""

import copy
import sys
from types import MethodType, ModuleType

import numpy as np
import torch
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageOps
from sklearn.datasets import load_sample_images
from torch import nn

from harness import RUNS, main, timed, voten
from voten import deep_taylor, lrp
from voten.runs.opening import open_run
from voten.structured.network import IMAGES_AT_ONCE, to_pixels

sys.modules["zennit.torchvision"] = ModuleType("zennit.torchvision")
MEAN, SPREAD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 1, 3, 1, 1)  # ImageNet's
IMAGES = 1024


def zennit():
    from zennit.attribution import Gradient
    from zennit.composites import SpecialFirstLayerMapComposite
    from zennit.rules import ZBox, ZPlus

    [job] = voten("sweep", "dataset=mnist", "--out", RUNS.parent / "cnn")["jobs"]
    run = open_run(RUNS.parents[1] / job["run"])
    model, pixels = run.model.layers, to_pixels(run.sample["test"].values[:IMAGES])
    logits = model(pixels)
    classes = logits.argmax(1)
    starts = nn.functional.one_hot(classes, logits.shape[1]) * logits.relu()
    exact = {"zero_params": "bias", "stabilizer": 1e-12}
    rules = SpecialFirstLayerMapComposite(
        layer_map=[((nn.Conv2d, nn.Linear), ZPlus(**exact))], first_map=[(nn.Conv2d, ZBox(-1.0, 1.0, **exact))]
    )

    def theirs():
        with Gradient(model, rules) as attribute:
            batches = zip(pixels.split(IMAGES_AT_ONCE), starts.split(IMAGES_AT_ONCE), strict=True)
            return torch.cat([attribute(part, start)[1] for part, start in batches])

    ours, our_seconds = timed(lambda: deep_taylor(model, pixels, classes), repeats=5)
    peer, their_seconds = timed(theirs, repeats=5)
    return {
        "images_a_second": IMAGES / our_seconds,
        "zennit_images_a_second": IMAGES / their_seconds,
        "speed_ratio": their_seconds / our_seconds,
        "largest_difference": float((ours - peer).abs().max() / ours.max()),
        "largest_conservation_error": float((ours.sum((1, 2, 3)) / starts.sum(1) - 1).abs().nan_to_num().max()),
    }


def resnet():
    """On the three photos that come with scikit-learn and matplotlib. Zennit's set-up is not timed.

    In single precision, rounding can pick another winner in max pooling, so the maps are compared in double too.
    """
    return {"single": _resnet(torch.float32, 5), "double": _resnet(torch.float64, 1)}


def _resnet(precision, repeats):
    from transformers import ResNetForImageClassification
    from zennit import canonizers, composites, layer, rules
    from zennit.attribution import Gradient

    model = (
        ResNetForImageClassification.from_pretrained("microsoft/resnet-50").eval().requires_grad_(False).to(precision)
    )
    photos = [*map(Image.fromarray, load_sample_images().images), Image.open(get_sample_data("grace_hopper.jpg"))]
    shades = (
        torch.tensor(np.stack([ImageOps.fit(x, (224, 224)) for x in photos])).permute(0, 3, 1, 2).contiguous() / 255
    )
    inputs, low, high = (((x - MEAN) / SPREAD).to(precision) for x in (shades, 0, 1))
    logits = model(inputs).logits
    starts = nn.functional.one_hot(logits.argmax(1), logits.shape[1]) * logits

    same_rules = composites.SpecialFirstLayerMapComposite(
        layer_map=[
            ((nn.ReLU, nn.BatchNorm2d), rules.Pass()),
            ((layer.Sum, nn.AdaptiveAvgPool2d), rules.Norm(stabilizer=1e-12)),
            (nn.Conv2d, rules.Gamma(0.25)),
            (nn.Linear, rules.Epsilon()),
        ],
        first_map=[(nn.Conv2d, rules.ZBox(low, high))],
        canonizers=[canonizers.SequentialMergeBatchNorm()],
    )
    with Gradient(_for_zennit(model, layer.Sum), same_rules) as attribute:
        works = {
            "zennit": lambda: attribute(inputs, starts)[1],
            "published": lambda: lrp(model, inputs, low=low, high=high, conserve=False),
            "conserving": lambda: lrp(model, inputs, low=low, high=high),
        }
        maps, seconds = zip(*(timed(work, repeats) for work in works.values()), strict=True)
    results = {
        name: {"speed_ratio": seconds[0] / own, "share_of_logit": (x.sum((1, 2, 3)) / starts.sum(1)).tolist()}
        for name, x, own in zip(works, maps, seconds, strict=True)
    }
    differences = (maps[1] - maps[0]).abs().amax((1, 2, 3)) / maps[0].abs().amax((1, 2, 3))
    return results | {"differences": differences.tolist(), "images_a_second": len(inputs) / seconds[2]}


def _for_zennit(model, summing):
    """It needs each residual sum to be a module, and the logits as a tensor."""

    def forward(block, inputs):
        return block.activation(block.sum(torch.stack([block.layer(inputs), block.shortcut(inputs)], -1)))

    parts = copy.deepcopy(model)
    for norm in [x for x in parts.modules() if isinstance(x, nn.BatchNorm2d)]:
        norm.running_var, norm.eps = norm.running_var + norm.eps, 1e-30  # Zennit applies it again after merging
    for block in [block for stage in parts.resnet.encoder.stages for block in stage.layers]:
        block.sum, block.forward = summing(), MethodType(forward, block)
    return nn.Sequential(parts.resnet.embedder, *parts.resnet.encoder.stages, parts.resnet.pooler, parts.classifier)


if __name__ == "__main__":
    main([zennit, resnet])
