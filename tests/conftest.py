import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from tiretrack.cli.main import main


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command in this process, from the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        result = Result(stop.value.code or 0, *capsys.readouterr())
        if "Error: unexpected" in result.err:
            raise stop.value.__context__
        assert "TIRETRACK_TRACEBACK" not in result.err
        return result

    return run


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs other people's data in ../shared")
    return folder


@pytest.fixture(scope="session")
def ffmpeg():
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg program")

    def run(*args, cwd=None):
        command = ["ffmpeg", "-v", "error", "-y", "-threads", "1", *map(str, args)]
        return subprocess.run(command, check=True, cwd=cwd, stdout=subprocess.PIPE).stdout

    return run


@pytest.fixture
def fake_detector(monkeypatch):
    """Makes `detect` find near-black blobs, whichever model it is asked for."""
    import fakes

    return fakes.install(fakes.DarkSpots(), monkeypatch.setattr)


@pytest.fixture(scope="session")
def field():
    """Makes a lawn with the same rendered tire at each centre, and gives it with their boxes."""
    import numpy as np

    from tiretrack.boxes import as_boxes
    from tiretrack.synth.scenes import paste_tires

    def make(width, height, centres, diameter_px):
        image = np.random.default_rng(0).normal((110, 140, 80), 6, (height, width, 3)).astype(np.uint8)
        boxes = [paste_tires(image, centre, diameter_px, np.random.default_rng(3)) for centre in centres]
        return image, as_boxes(boxes)

    return make


def _pretrained(name):
    from tiretrack.errors import TiretrackError
    from tiretrack.models.pretrained import fetch

    try:
        return fetch(name)
    except TiretrackError:
        pytest.skip(f"needs timm/{name} from Hugging Face")


@pytest.fixture(scope="session")
def resnet50():
    return _pretrained("resnet50.a1_in1k")


@pytest.fixture(scope="session")
def mobilenet():
    return _pretrained("mobilenetv3_large_100.ra_in1k")
