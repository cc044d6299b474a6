"""What `make install` asks of pip, and what the requirements ask for on each machine."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("make"), reason="it needs Linux and make")
@pytest.mark.parametrize(
    ("gpu", "failing", "asked"),
    [
        ("no", "nothing", ["--no-index torch==", "--editable ."]),
        ("no", "--no-index", ["--no-index torch==", "/whl/cpu torch==", "--editable ."]),
        ("no", "--no-deps", ["--no-index torch==", "/whl/cpu torch==", "--editable ."]),
        ("yes", "nothing", ["--editable .[gpu]"]),
    ],
)
def test_a_machine_gets_the_torch_that_suits_it(tmp_path, gpu, failing, asked):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / ".venv").mkdir()
    (tmp_path / "pip").write_text(f'echo "$*" >> calls; case "$*" in *{failing}*) exit 1;; esac')
    command = ["make", "install", "PYTHON=true", "PIP=sh pip", f"GPU={gpu}"]
    said = subprocess.check_output(command, cwd=tmp_path, text=True)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert all(part in call for part, call in zip(asked, calls, strict=True))
    assert calls[-1].endswith(asked[-1])
    assert ("gigabytes of CUDA" in said) == (failing == "--no-deps")


@pytest.mark.parametrize(
    ("system", "machine", "faces", "cublas", "opencv"),
    [
        ("linux", "x86_64", True, True, "5.1"),
        ("linux", "aarch64", False, False, "5.1"),
        ("darwin", "arm64", True, False, "5.0"),
        ("win32", "AMD64", True, False, "5.1"),
    ],
)
def test_no_machine_is_asked_for_a_wheel_that_it_lacks(system, machine, faces, cublas, opencv):
    def wanted(lines):
        here = {"sys_platform": system, "platform_machine": machine}
        items = [item for item in map(Requirement, lines) if not item.marker or item.marker.evaluate(here)]
        return {item.name: str(item.specifier) for item in items}

    packages = wanted(PROJECT["dependencies"] + PROJECT["optional-dependencies"]["gpu"])
    assert ("mediapipe" in packages, "nvidia-cublas-cu12" in packages) == (faces, cublas)
    assert wanted((ROOT / "constraints.txt").read_text().splitlines())["opencv-contrib-python"].startswith(
        f"=={opencv}."
    )
