import pytest

from agent.settings.paths import CONFIG
from agent.settings.schema import load_settings
from tests.support import PLAIN


def test_overrides_beat_the_file_and_paths_count_from_it(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text('seed = 3\n[reply]\nalpha = 1\n[interview]\nprotocol = "ours.toml"\n')
    settings = load_settings(path, {"reply.alpha": "3.5", "face.enabled": "false"})
    assert (settings.seed, settings.reply.alpha, settings.face.enabled) == (3, 3.5, False)
    assert settings.interview.protocol == str(tmp_path / "ours.toml")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("reply.alhpa", 1, "unknown key reply.alhpa; did you mean alpha"),
        ("replies.alpha", 1, "unknown key replies; did you mean"),
        ("reply.alpha", "much", "reply.alpha cannot be 'much'"),
        ("reply.alpha", "nan", "reply.alpha cannot be"),
        ("risk.threshold", 2, "risk.threshold cannot be 2"),
        ("detector.threshold", "high", "detector.threshold cannot be 'high'"),
        ("device", "tpu", "device cannot be 'tpu'"),
        ("version", 2, "version cannot be 2"),
    ],
)
def test_a_wrong_key_or_value_is_named(key, value, message):
    with pytest.raises(ValueError, match=message):
        load_settings(None, {key: value})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_protocol_saved_on_windows_is_the_same(tmp_path, protocol, encoding):
    text = (CONFIG / "protocols/wellbeing.toml").read_text(encoding="utf-8") + "# café\n"
    (tmp_path / "p.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_settings(None, PLAIN | {"interview.protocol": tmp_path / "p.toml"}).load_protocol() == protocol


@pytest.mark.parametrize(
    ("text", "message"),
    [("device = “cpu”", "straight quotes"), ('cache = "C:\\Users\\lab"', "single quotes"), ("seed: 1", "line 1")],
)
def test_a_file_that_is_not_toml_gets_a_remedy(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        load_settings(tmp_path / "s.toml")


def test_a_mistake_in_a_protocol_names_its_topic(tmp_path):
    text = (CONFIG / "protocols/wellbeing.toml").read_text(encoding="utf-8")
    (tmp_path / "p.toml").write_text(text.replace('question = "Where', 'qestion = "Where'), encoding="utf-8")
    with pytest.raises(ValueError, match=r"topics\[2\].qestion; did you mean question"):
        load_settings(None, {"interview.protocol": tmp_path / "p.toml"}).load_protocol()
