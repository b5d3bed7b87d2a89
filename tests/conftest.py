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
