"""Harken as a lab installs it: away from the checkout, on a server with no libGL, and with no way out."""

import ast
import ipaddress
import os
import re
import shutil
import site
import socket
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from agent import Harken
from agent.records.reading import read_run
from tests.support import USE_SMALL_SPEAKER

ROOT = Path(__file__).parents[2]
TRACED_S = 90
SHIPPED = ("agent", "dialogue", "perception", "config", "web_client")
POSIX_ONLY = {"fcntl", "resource", "pwd", "grp", "termios", "fork", "setsid", "getuid", "geteuid", "fchmod", "killpg"}
POSIX_ONLY |= {"add_signal_handler", "sched_getaffinity", "SIGHUP", "SIGKILL", "SIGALRM", "statvfs", "symlink_to"}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it stands in for a Linux server")


def install(folder, source):
    """Into an environment of its own, which borrows this one's libraries but not its Harken."""
    venv.create(folder)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed", "--quiet"]
    subprocess.run(
        [folder / "bin/python", "-m", "pip", "install", *options, source], check=True, cwd=folder, env=clean()
    )
    return folder / "bin/harken"


def clean(**extra):
    return {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | extra


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A working folder with modules of our names, and an environment in which libGL does not load."""
    folder = tmp_path_factory.mktemp("desk")
    for name in ("config", "agent", "dialogue", "perception"):
        (folder / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    (folder / "libGL.so.1").touch()
    options = {"cwd": folder, "env": clean(LD_LIBRARY_PATH=str(folder))}
    assert subprocess.run([sys.executable, "-c", "import cv2"], capture_output=True, **options).returncode
    return options


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory, desk):
    from hatchling.builders.wheel import WheelBuilder

    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    return install(folder / "env", wheel)


@on_linux
def test_from_a_wheel_a_whole_interview_and_a_replay_never_reach_beyond_loopback(from_wheel, desk, tmp_path):
    alone = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not all(map(shutil.which, ("strace", "unshare", "ip"))) or subprocess.run([*alone, "true"]).returncode:
        assert not os.environ.get("CI"), "CI must be able to trace in a network namespace"
        pytest.skip("it needs strace, ip, and a network namespace of its own")
    subprocess.run([from_wheel, "fetch", USE_SMALL_SPEAKER], check=True, **desk)
    command = [*alone, sys.executable, "-m", "tests.agent.traced_day", from_wheel, tmp_path, desk["cwd"], str(TRACED_S)]
    subprocess.run(command, check=True, cwd=ROOT, timeout=900)
    (live,), (replayed,) = read_run(tmp_path / "out"), read_run(tmp_path / "replayed")
    assert (live.how_it_ended, live.turns[0].modalities.face, live.events("fault")) == ("completed", True, [])
    assert "generated" in [turn.reply.source for turn in replayed.turns if turn.reply]
    trace = "".join(path.read_text() for path in tmp_path.glob("*.trace"))
    peers = re.findall(r'port=htons\((\d+)\).*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace)
    assert len(peers) > 100
    assert {address for _, address in peers if not ipaddress.ip_address(address).is_loopback} == set()
    assert not {port for port, _ in peers} & {"53", "5353", "5355"}


@on_linux
def test_a_git_address_installs_the_very_files_that_the_wheel_does(from_wheel, desk, tmp_path):
    """So all that the wheel was seen to do, it does too."""
    if not (ROOT / ".git").exists() or subprocess.check_output(["git", "status", "--porcelain", *SHIPPED], cwd=ROOT):
        pytest.skip("it needs a git checkout with every change committed")

    def contents(harken):
        (record,) = harken.parents[1].glob("lib/*/site-packages/*.dist-info/RECORD")
        return {line for line in record.read_text().splitlines() if line.startswith(SHIPPED) and ".pyc," not in line}

    harken = install(tmp_path / "env", f"git+{ROOT.as_uri()}")
    assert contents(harken) == contents(from_wheel) != set()
    assert b"replay" in subprocess.check_output([harken, "--help"], **desk)


def test_the_doctor_times_a_turn_and_says_how_to_mend_a_taken_port(harken, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        results = {
            result["check"]: result for result in harken.doctor(port=taken.getsockname()[1], out=tmp_path / "new")
        }
    assert [name for name, result in results.items() if result["status"] in ("failed", "skipped")] == ["ports"]
    assert "--port" in results["ports"]["detail"]
    assert re.search(r"reply \d+\.\d\d s", results["turn"]["detail"])
    assert not list(tmp_path.iterdir())


def test_the_doctor_goes_on_past_a_broken_library(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "piper", None)
    results = {result["check"]: result for result in Harken().doctor(port=0, out=tmp_path)}
    assert "pip install --force-reinstall piper-tts" in results["libraries"]["detail"]
    assert (results["ports"]["status"], results["turn"]["status"]) == ("ok", "skipped")


def test_no_posix_only_name_is_used_without_asking_whether_it_exists():
    unguarded = []
    for path in (path for package in ("agent", "dialogue", "perception") for path in (ROOT / package).rglob("*.py")):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        used |= {alias.name for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) for alias in node.names}
        calls = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "hasattr"]
        unguarded += [
            (path.name, name) for name in used & POSIX_ONLY - {getattr(call.args[1], "value", "") for call in calls}
        ]
    assert unguarded == []
