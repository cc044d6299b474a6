import json
import os
from pathlib import Path

import pytest

from agent import Harken
from agent.models.opencv import provide_opencv
from agent.models.store import ModelStore
from agent.settings.paths import SHIPPED_SPEAKERS
from agent.settings.schema import load_settings
from tests.support import PLAIN


def pytest_sessionstart():
    provide_opencv(ModelStore(load_settings().cache_folder))  # Some tests import it as they are collected.


def pytest_collection_modifyitems(items):
    for item in items:
        if "harken" in item.fixturenames:
            item.add_marker("models")


@pytest.fixture(scope="session")
def harken():
    """The real models with the 360M speaker, loaded once. Replay's features stay out of the user's cache."""
    base = json.loads(SHIPPED_SPEAKERS[1].with_suffix(".card.json").read_text())["base"]
    return Harken(overrides=PLAIN | {"models.speaker": base})


@pytest.fixture(scope="session")
def models(harken):
    return harken._models


@pytest.fixture(scope="session")
def settings():
    return load_settings()


@pytest.fixture(scope="session")
def protocol():
    return load_settings(None, PLAIN).load_protocol()


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("HARKEN_DATA") or Path(__file__).parents[2] / "shared/data")
    if not folder.is_dir():
        pytest.skip("the public data sets are not here: set HARKEN_DATA")
    return folder


@pytest.fixture(scope="session")
def speak(models):
    """A participant's voice, as 16 kHz samples."""
    from agent.commands.sample import PARTICIPANT_VOICE
    from agent.models.voice import Voice, spoken

    voice = Voice(models.store.voice(PARTICIPANT_VOICE), "cpu", 2)
    return lambda text: spoken(voice, text)


@pytest.fixture(scope="session")
def sample(harken, tmp_path_factory):
    return harken.sample(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def sample_run(harken, sample, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    (outcome,) = harken.replay(sample, out)
    assert outcome["error"] is None
    return out
