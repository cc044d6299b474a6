import pytest

from agent.commands.handlers import TextLine
from agent.settings.paths import CONFIG
from agent.settings.schema import load_settings
from agent.settings.user_files import read_jsonl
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


@pytest.mark.parametrize("part", ["a", '"a b"', " 'a' "])
def test_a_key_of_thousands_of_parts_is_refused(tmp_path, part):
    key = ".".join([part] * 50_000)
    (tmp_path / "s.toml").write_text(f"seed = 1\n{key} = 1")
    with pytest.raises(ValueError, match="line 2: a key has more than the limit"):
        load_settings(tmp_path / "s.toml")
    with pytest.raises(ValueError, match="more than the limit"):
        load_settings(None, {key: 1})


def test_keys_of_a_line_of_input_have_any_case_and_a_near_miss_is_named(tmp_path):
    (path := tmp_path / "in.jsonl").write_text('{"TEXT": "Yes.", "Question": "Are you safe?", "id": 1}')
    assert read_jsonl(path, TextLine) == [TextLine(text="Yes.", question="Are you safe?")]
    path.write_text('{"text": "Yes.", "Questoin": "Are you safe?"}')
    with pytest.raises(ValueError, match="line 1: unknown key Questoin; did you mean question"):
        read_jsonl(path, TextLine)


def test_a_mistake_in_a_protocol_names_its_topic(tmp_path):
    text = (CONFIG / "protocols/wellbeing.toml").read_text(encoding="utf-8")
    (tmp_path / "p.toml").write_text(text.replace('question = "Where', 'qestion = "Where'), encoding="utf-8")
    with pytest.raises(ValueError, match=r"topics\[2\].qestion; did you mean question"):
        load_settings(None, {"interview.protocol": tmp_path / "p.toml"}).load_protocol()
