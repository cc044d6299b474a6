import json
from collections import Counter

import pytest

from agent import Harken
from agent.commands.main import main
from agent.settings.paths import SHIPPED_PROTOCOL
from agent.study.lock import check_lock, lock_study
from agent.study.plan import Study
from dialogue.policy.conditions import CONDITIONS
from tests.support import PLAIN, stand_in_models


def test_every_block_is_balanced_and_more_links_leave_the_first_alone(tmp_path):
    study = Study.create(tmp_path, 30, CONDITIONS, None)
    first = study.plan.links
    study.extend(40)
    links = study.plan.links
    assert (len(first), len(links), links[:32]) == (32, 72, first)
    blocks = [tuple(link.condition for link in links[at : at + 8]) for at in range(0, 72, 8)]
    assert all(Counter(block) == dict.fromkeys(CONDITIONS, 2) for block in blocks)
    assert len(set(blocks)) > 1
    assert len({link.token for link in links}) == 72


def test_printed_links_hide_their_conditions(tmp_path, capsys):
    assert main(["study", "create", str(tmp_path), "--participants", "4", "--conditions", "stock", "focused"]) == 0
    assert main(["study", "links", str(tmp_path), "--address", "https://lab.example/"]) == 0
    header, *rows = capsys.readouterr().out.splitlines()
    assert rows == [
        f"{link.participant},https://lab.example/#link={link.token},unused" for link in Study(tmp_path).plan.links
    ]
    assert header == "participant,link,status"


@pytest.mark.parametrize(
    ("participants", "conditions", "block_size", "message"),
    [
        (0, ["s0"], None, "at least 1"),
        (10**9, ["s0"], None, "at most"),
        (4, ["s0", "s0"], None, "once each"),
        (4, ["s0", "none"], 3, "multiple"),
    ],
)
def test_a_wrong_design_is_named(tmp_path, participants, conditions, block_size, message):
    with pytest.raises(ValueError, match=message):
        Study.create(tmp_path, participants, conditions, block_size)
    assert not Study.exists(tmp_path)


def test_a_study_is_never_made_twice_nor_read_from_a_newer_release(tmp_path):
    study = Study.create(tmp_path, 1, ["s0"], None)
    assert (study.claim("P001"), study.claim("P001")) == (True, False)
    with pytest.raises(ValueError, match="already holds"):
        Study.create(tmp_path, 1, ["s0"], None)
    (tmp_path / "study.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ValueError, match="newer Harken"):
        study.find("")


def test_a_locked_study_refuses_another_protocol_setting_or_model(harken, tmp_path):
    harken.create_study(tmp_path, 1)
    harken.lock_study(tmp_path)
    text = SHIPPED_PROTOCOL.read_text(encoding="utf-8")
    (tmp_path / "moved.toml").write_text(f"# A comment changes nothing.\n{text}", encoding="utf-8")
    (tmp_path / "changed.toml").write_text(text.replace("been sleeping", "slept"), encoding="utf-8")
    same = PLAIN | {"models.speaker": harken._models.settings.models.speaker}
    incidental = same | {"interview.protocol": tmp_path / "moved.toml", "server.max_interviews": 1}
    check_lock(Study(tmp_path), Harken(overrides=incidental)._models)
    for key, value, place in [
        ("reply.alpha", 3, "settings.reply.alpha"),
        ("interview.protocol", tmp_path / "changed.toml", r"protocol.topics\[5\].question"),
        ("models.voice", "en_US-john-medium", "models.voice"),
    ]:
        with pytest.raises(ValueError, match=f"locked, and this run differs in {place}"):
            Harken(overrides=same | {key: value}).serve(port=0, out=tmp_path)


def test_a_lock_says_when_harkens_own_weights_have_changed(models, tmp_path, monkeypatch):
    monkeypatch.setattr("agent.models.loader.sha256", str)  # Hashing them all takes seconds.
    study = Study.create(tmp_path, 1, ["focused"], None)
    lock_study(study, models)
    lock = study.plan.lock
    lock["models"]["risk_weights"] = "0" * 64
    lock["settings"]["seed"] = 1  # An update may change a default too, and that difference comes first.
    study.save(study.plan.model_copy(update={"lock": lock}))
    with pytest.raises(ValueError, match=r"risk weights that ship with this Harken .* the version that locked it"):
        check_lock(study, models)


@pytest.mark.parametrize("change", ["version", "code"])
def test_a_lock_refuses_another_harken(tmp_path, monkeypatch, change):
    models, study = stand_in_models(), Study.create(tmp_path / "study", 1, ["stock"], None)
    models.digests = dict
    monkeypatch.setattr("agent.study.lock.WEB_CLIENT", tmp_path)
    lock_study(study, models)
    check_lock(study, models)
    monkeypatch.setattr("agent.__version__", "99") if change == "version" else (tmp_path / "new.js").write_text(";")
    with pytest.raises(ValueError, match="locked to Harken's version"):
        check_lock(study, models)
