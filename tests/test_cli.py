import inspect
import logging
import os
import shlex
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

import tiretrack
from tiretrack import extraction
from tiretrack.cli.common import as_typed
from tiretrack.cli.main import COMMANDS, main


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tiretrack", "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and "typer" in imported
    assert not imported & {"torch", "numpy", "cv2", "av", "pandas", "scipy", "matplotlib"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_an_example_and_a_function(cli, command):
    help_text = " ".join(cli(command, "--help").out.split())
    assert f"tiretrack {command}" in help_text.partition("Example")[2]
    assert inspect.isfunction(getattr(tiretrack, command))


def test_opencv_is_the_build_that_needs_no_display():
    required = [line for line in metadata.requires("tiretrack") if line.startswith("opencv")]
    assert len(required) == 1 and required[0].startswith("opencv-python-headless")


def test_version(cli):
    assert cli("--version") == (0, f"tiretrack {tiretrack.__version__}\n", "")


def test_the_shell_can_complete_a_command():
    asking = {
        "_TIRETRACK_COMPLETE": "complete_bash",
        "COMP_WORDS": "tiretrack detect --no",
        "COMP_CWORD": "2",
    }
    result = subprocess.run([sys.executable, "-m", "tiretrack"], capture_output=True, env=os.environ | asking)
    assert result.stdout.split() == [b"--no-video"]


def test_what_the_library_logs_reaches_standard_error_once(cli, monkeypatch):
    def extract(*_, **__):
        logging.getLogger("tiretrack").info("Downloading %s", "[red]weights")
        return extraction.Extraction((), None, 0, {})

    monkeypatch.setattr(extraction, "extract", extract)
    assert cli("extract", "a.mp4") == cli("extract", "a.mp4") == (0, "", "Downloading [red]weights\n")


@pytest.mark.skipif(os.name == "nt", reason="quotes as a POSIX shell does")
@pytest.mark.parametrize("name", ["plain.mp4", "São João", "it's $(here)", "--out"])
def test_a_path_in_a_printed_command_stays_one_path(name):
    (word,) = shlex.split(as_typed(Path.cwd() / name))
    assert Path(word) == Path(name) and not word.startswith("-")


def test_a_bug_gives_one_line_unless_the_traceback_is_asked_for(monkeypatch, capsys):
    monkeypatch.setattr(extraction, "extract", lambda *_, **__: 1 / 0)
    monkeypatch.delenv("TIRETRACK_TRACEBACK", raising=False)
    with pytest.raises(SystemExit, match="1"):
        main(["extract", "video.mp4"])
    assert capsys.readouterr().err.count("\n") == 1
    monkeypatch.setenv("TIRETRACK_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        main(["extract", "video.mp4"])
