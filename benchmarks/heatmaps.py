"""`dtd` beside Zennit's z⁺ and zᴮ rules, on the MNIST CNN of `voten reproduce cnn`.

Install Zennit with `pip install --no-deps zennit`. It asks for torchvision, which would replace the torch build. Only
its helpers for torchvision's own models need that, so they are left out, and both sides run on the same torch.
"""

import sys
from types import ModuleType

import torch
from torch import nn

from harness import RUNS, main, timed, voten
from voten import deep_taylor
from voten.runs.opening import open_run
from voten.structured.network import IMAGES_AT_ONCE, to_pixels

IMAGES = 1024


def zennit():
    sys.modules["zennit.torchvision"] = ModuleType("zennit.torchvision")
    from zennit.attribution import Gradient
    from zennit.composites import SpecialFirstLayerMapComposite
    from zennit.rules import ZBox, ZPlus

    [job] = voten("sweep", "dataset=mnist", "--out", RUNS.parent / "cnn")["jobs"]
    run = open_run(RUNS.parents[1] / job["run"])
    model, pixels = run.network.layers, to_pixels(run.sample["test"].values[:IMAGES])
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


if __name__ == "__main__":
    main([zennit])
