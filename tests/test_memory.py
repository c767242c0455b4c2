"""What cannot fit is refused before it starts."""

import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from builders import mixed_frame
from voten import VotenClassifier, VotenError, memory
from voten.memory import check_memory

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
from voten.memory import check_memory
check_memory(10**8, "Little", "")
check_memory(2 * 10**9, "Much", "Do less.")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this cap")
def test_a_cap_on_the_process_counts():
    result = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True, check=False)
    assert "Much would take about 2.0 GB of memory, which is more than there is. Do less." in result.stderr


def test_a_containers_limit_counts_unless_the_user_states_another(monkeypatch):
    Path("none").write_text("max\n")
    Path("some").write_text("1000000\n")
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [Path("absent"), Path("none"), Path("some")])
    with pytest.raises(VotenError, match="more than there is"):
        check_memory(10**7, "Work", "")
    monkeypatch.setenv("VOTEN_MEMORY", "0.5")
    check_memory(10**7, "Work", "")
    monkeypatch.setenv("VOTEN_MEMORY", "8GB")
    with pytest.raises(VotenError, match="number of gigabytes"):
        check_memory(10**7, "Work", "")


@pytest.mark.parametrize(
    "settings",
    [
        "model.hidden=[20000,20000]",
        "model=nam model.voter_network=[9000,9000]",
        "model=voten_glass model.distilling.student.concepts=1000000",
        "model=voten_auto model.distilling.student.batch_size=100000000",
        "model=mlp model.width=50000",
        "model=forest model.trees=100000000",
        "dataset=digits structure.dense=[50000,50000]",
        "dataset=digits_mosaic structure.hidden=50000",
    ],
)
def test_a_model_that_cannot_fit_is_refused_before_a_run_is_started(voten, monkeypatch, settings):
    monkeypatch.setenv("VOTEN_MEMORY", "4")
    assert "GB of memory" in voten.refuses("train", *settings.split())
    assert not Path("outputs").exists()


def test_an_estimator_and_a_dry_run_refuse_too(voten):
    frame = mixed_frame(50)
    with pytest.raises(VotenError, match="GB of memory"):
        VotenClassifier(hidden=[10**6, 10**6]).fit(frame.drop(columns="label"), frame.label)
    assert "GB of memory" in voten.refuses("train", "model.hidden=[1000000,1000000]", "--dry-run")


def test_images_that_cannot_fit_are_refused_before_they_are_read(voten, monkeypatch):
    monkeypatch.setenv("VOTEN_MEMORY", "0.1")
    for number in range(20):
        Path("pictures", "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8)).save(f"pictures/{'ab'[number % 2]}/{number}.png")
    assert "images of 900 by 900 pixels" in voten.refuses("train", "pictures", "dataset.images.size=[900,900]")
    Image.new("1", (4000, 4000)).save("pictures/a/large.png")
    assert "large.png, of 4,000 by 4,000 pixels, would take" in voten.refuses("train", "pictures")
    Image.new("1", (9500, 9500)).save("pictures/a/large.png")
    assert "large.png has over 89,478,485 pixels" in voten.refuses("train", "pictures")
