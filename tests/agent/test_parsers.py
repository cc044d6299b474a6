"""Seeded properties of the parsers: whatever they are given, they read it rightly or name the mistake."""

import contextlib
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from agent.lab.experiment.votes import read_votes
from agent.live.endpoint import Endpoint
from agent.live.messages import CONSOLE_MESSAGES, PAGE_MESSAGES
from agent.live.peer import vetted
from agent.records.reading import read_lines
from agent.settings.paths import SHIPPED_PROTOCOL
from agent.settings.schema import load_settings
from agent.settings.toml_lines import line_of
from agent.study.erasure import CODE_LETTERS, code_digest
from dialogue.policy.intents import intent_of, says_yes
from perception.recordings.transcripts import read_transcript

seeded = settings(derandomize=True, deadline=None, max_examples=150)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=20),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=6,
)
SAMPLES = {
    "protocol": SHIPPED_PROTOCOL.read_bytes(),
    "settings": b'seed = 1\n[server]\nice_servers = [{ url = "stun:a.example" }]\n[reply]\nalpha = 2\n',
    "transcript": b"start_time\tstop_time\tspeaker\tvalue\n1.0\t2.5\tEllie\thi\n3\t0:00:04\tParticipant\thello\n",
    "votes": b"interview,instance,label,rater\n300,1,negative,a\n300,1,none,b\n",
}
READERS = {
    "protocol": lambda path: load_settings(None, {"interview.protocol": path}).load_protocol(),
    "settings": load_settings,
    "transcript": lambda path: read_transcript(path, path.name, 3600),
    "votes": read_votes,
}
KEYS = [
    f"{section}.{key}"
    for section, keys in load_settings().model_dump().items()
    if isinstance(keys, dict)
    for key in keys
]


@contextlib.contextmanager
def file_of(content):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "given").write_bytes(content)
        yield Path(folder, "given")


@pytest.mark.parametrize("kind", SAMPLES)
@seeded
@given(data=st.data())
def test_a_damaged_file_is_read_or_named(kind, data):
    whole = SAMPLES[kind]
    start = data.draw(st.integers(0, len(whole)))
    patch = data.draw(st.binary(max_size=6) | st.text('\n\t",.=[]{}-:e0 ', max_size=6).map(str.encode))
    with file_of(whole[:start] + patch + whole[start + data.draw(st.integers(0, 30)) :]) as path:
        try:
            READERS[kind](path)
        except ValueError as error:
            assert "given" in str(error)


@seeded
@given(st.sampled_from(KEYS), VALUES)
def test_any_value_for_any_setting_is_taken_or_named(key, value):
    try:
        load_settings(None, {key: value})
    except ValueError as error:
        assert key.split(".")[0] in str(error)


@seeded
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=8))
def test_every_key_is_found_on_its_line(shapes):
    lines, expected = [], []
    for index, (comments, items) in enumerate(shapes):
        lines += ["[[t]]", *["# k = 1"] * comments]
        expected.append((("t", index, "k"), len(lines) + 1))
        lines += ["k = [", *['  "k = [",'] * items, "]"] if items else ["k = 1"]
    assert [(place, line_of("\n".join(lines), place)) for place, _ in expected] == expected


@seeded
@given(st.lists(st.text(max_size=10), max_size=5), st.data())
def test_a_log_torn_at_any_byte_keeps_its_whole_lines(texts, data):
    content = b"".join(json.dumps({"schema": 1, "text": text}).encode() + b"\n" for text in texts)
    torn = content[: data.draw(st.integers(0, len(content)))]
    with file_of(torn) as path:
        read = [row["text"] for row in read_lines(path)[0]]
    assert read == texts[: len(read)]
    assert len(read) >= torn.count(b"\n")


@seeded
@given(
    st.sampled_from(["hello", "offer", "withdraw", "typed", "login", "say", "choose", "acknowledge"]),
    st.dictionaries(st.sampled_from(["sdp", "consent", "audio", "text", "code", "token", "interview", "turn"]), VALUES),
)
def test_a_message_is_what_it_says_or_is_refused(kind, fields):
    for kinds in (PAGE_MESSAGES, CONSOLE_MESSAGES):
        with contextlib.suppress(ValidationError):
            message = kinds.validate_json(json.dumps(fields | {"type": kind}))
            assert message.type == kind
            assert isinstance(getattr(message, "text", None) or "", str)


@seeded
@given(
    st.lists(st.sampled_from(["a=candidate:1 1 udp 1 ", "127.0.0.1", "x.local", " 9", "\n", "\r", "\x0b"]) | st.text())
)
def test_no_candidate_survives_in_an_offer_unless_a_relay_is_set(parts):
    assert not [line for line in vetted("".join(parts), False).splitlines() if line.startswith("a=candidate")]


@seeded
@given(st.text(), st.text(min_size=1))
def test_no_other_name_or_origin_is_admitted(before, after):
    local = Endpoint("127.0.0.1")
    assert not local.admits("127.0.0.1:8765", [f"http://{before}x127.0.0.1:8765"])
    assert not local.admits(f"localhost.{after}", [])


@seeded
@given(st.text(CODE_LETTERS, min_size=16, max_size=16), st.sampled_from([" ", "-", "–", ""]))
def test_a_code_is_the_same_however_it_is_copied(code, gap):
    assert code_digest(gap.join(code).lower().replace("0", "o").replace("1", "l")) == code_digest(code)
    assert code_digest(code[1:]) != code_digest(code)


@seeded
@given(st.text(st.characters(codec="ascii")))
def test_case_changes_no_intent(text):
    assert (says_yes(text.upper()), intent_of(text.upper())) == (says_yes(text), intent_of(text))
