"""Under a log link, logits add up and predictions multiply. Axes keep the logits, and are labelled with the factors."""

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator


def factor_text(logit: float) -> str:
    factor = np.exp(float(logit))
    return f"×{factor:.3f}" if abs(logit) < 0.1 else f"×{factor:,.0f}" if factor >= 1000 else f"×{factor:.3g}"


def label_as_factors(axis: Axis, prefix: str = "×") -> None:
    """Call it once the axis has its limits."""
    low, high = sorted(axis.get_view_interval())
    digits = int(np.clip(np.ceil(1.5 - np.log10(high - low or 1)), 1, 6))
    logs = np.array(MaxNLocator(6).tick_values(low, high)).clip(-700, 700)
    values = np.unique([float(f"{value:.{digits}g}") for value in np.exp(logs)])
    values = values[(np.log(values) >= low) & (np.log(values) <= high)]
    axis.set_ticks(np.log(values), [f"{prefix}{value:,.8g}" for value in values])
