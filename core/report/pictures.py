"""Images and heatmaps as addresses that hold their own data."""

import base64
import io

import numpy as np
from PIL import Image
from torch import Tensor

from voten.figures.heatmaps import HEAT
from voten.metrics import Array


def image_address(image: Tensor) -> str:
    """Of bytes `[channel, height, width]`."""
    return _png(image.expand(3, -1, -1).permute(1, 2, 0).numpy())


def heatmap_address(values: Array) -> str:
    return _png(np.asarray(HEAT(values / (values.max() or 1), bytes=True))[..., :3])


def _png(colours: Array) -> str:
    Image.fromarray(np.ascontiguousarray(colours)).save(content := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"
