"""The benchmarks' own counting, as a fault in it would pass for a result."""

import numpy as np
import pytest

import gpu_check
from agent.settings.protocol_file import read_protocol
from gap import servers
from gap.answers import Answer
from gap.client import Trace
from gap.figures import summarise
from tests.agent.live.lab import TONE, quick_models

SENTENCE = "That is a loss."


def figures(bursts, captions=(), generated=None, kind="real_pauses"):
    """Of one answer, from 10 s to 20 s."""
    sound = [time for start, end in bursts for time in np.arange(start, end, 0.02)]
    trace = Trace([(10, 20)], sound, [(time, "agent", text) for time, text in captions], [0.001])
    return summarise([Answer("I lost it.", np.zeros(1), [], kind)], trace, generated)


@pytest.mark.parametrize(
    ("early", "captions", "talked_over"),
    [
        ((14, 15), [], 1),
        ((20.1, 20.4), [], 1),
        ((14, 14.2), [(0, "Hello."), (13.9, "I'm sorry.")], 1),
        ((14, 14.5), [(0, "Hello.")], 0),  # A backchannel.
    ],
)
def test_a_talk_over_is_counted_for_either_system_and_is_not_taken_for_the_reply(early, captions, talked_over):
    found = figures([(0, 1), early, (22, 23)], captions)["real_pauses"]
    assert (found["talked_over"], found["median_ms"]) == (talked_over, 2000)


def test_the_generated_word_is_timed_apart_from_its_lead_in():
    found = figures([(22, 23.01), (23.25, 25)], [(21.9, "I'm sorry."), (23.2, SENTENCE)], {SENTENCE}, "empathy")
    times_ms = [part["median_ms"] for part in (found, found["first_generated_word"], found["pause_after_lead_in"])]
    assert times_ms == [2000, 3250, 250]


def test_a_system_that_never_speaks_is_unanswered():
    assert figures([], [(22, SENTENCE)], {SENTENCE})["unanswered"] == 1


def test_the_benchmarks_interview_cannot_run_out_of_time(tmp_path, monkeypatch):
    monkeypatch.setattr(servers, "server", lambda *command: None)
    servers.harken_server(tmp_path)
    protocol = read_protocol(tmp_path / "protocol.toml", 3)
    assert (protocol.minutes, protocol.summary, len(protocol.topics)) == (None, None, 500)


def test_the_gpu_check_passes_equal_models_and_names_what_differs(monkeypatch):
    monkeypatch.setattr(gpu_check, "ANSWERS", ("I lost my hat.",))
    same, other = quick_models(), quick_models()
    other.risk.score = lambda question, window: same.risk.score(question, "bridge" if "hat" in window else window)
    (first,), (again,), (faulty,) = (gpu_check.run(models, [TONE]) for models in (same, same, other))
    assert first["reply"]["source"] == "generated"
    assert gpu_check.disagreements(first, again) == []
    assert "risk of 'I lost my hat.'" in gpu_check.disagreements(first, faulty)
