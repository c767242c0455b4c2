import numpy as np
import pytest

from builders import mixed_frame
from voten.config.schema import DatasetConfig
from voten.data.dataset import Source
from voten.data.preparing import encode_parts


def test_each_fold_is_encoded_by_its_own_training_rows():
    frame = mixed_frame(90).sort_values("noise", ignore_index=True)
    config = DatasetConfig(name="made", source="memory", target="label", valid_share=0.2)
    thirds, fingerprints = np.arange(90).reshape(3, 30), set()
    for fold in range(3):
        parts = dict(zip(("train", "valid", "test"), np.roll(thirds, fold, axis=0), strict=True))
        data = encode_parts(Source(frame), parts, config)
        noise, own = data.encoding.features[3], frame.noise[parts["train"]]
        assert (noise.low, noise.high) == pytest.approx((own.min(), own.max()))
        assert data.splits["test"].values[:, 3].tolist() == pytest.approx(frame.noise[parts["test"]].tolist())
        fingerprints.add(data.fingerprint)
    assert len(fingerprints) == 3
