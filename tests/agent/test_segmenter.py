from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.interview.segmenter import MAX_STRETCH_S, Segmenter, StretchEnded, TurnBegan, TurnEnded
from agent.settings.schema import load_settings

TURNS = load_settings().turns
WINDOW_S = 0.032


def hear(machine, *script, unfinished=0.0):
    """`script` is (seconds, speech probability) pairs. Each pause is judged at once, unless `unfinished` is None."""
    events = []
    for seconds, probability in script:
        for _ in range(round(seconds / WINDOW_S)):
            for event in machine.hear(machine.now_s + WINDOW_S, probability):
                events.append(event)
                if isinstance(event, StretchEnded) and unfinished is not None:
                    machine.judge_pause(event.end_s, unfinished)
    return events


def kinds(events):
    return [type(event) for event in events]


def test_a_pause_ends_a_stretch_and_a_silence_ends_the_turn():
    events = hear(Segmenter(TURNS), (1, 0), (2, 1), (0.4, 0), (1, 1), (2, 0))
    assert kinds(events) == [TurnBegan, StretchEnded, StretchEnded, TurnEnded]
    assert events[1].start_s < events[0].start_s  # Pre-roll.
    assert (events[-1].start_s, events[-1].end_s) == pytest.approx((1, 4.4), abs=0.07)


@pytest.mark.parametrize(
    ("unfinished", "patience_s", "wait_s"), [(0, 3, 0.55), (1, 3, 3), (None, 3, 3), (0.5, 3, 1.78), (1, 0, 0.55)]
)
def test_the_wait_follows_how_unfinished_the_words_sound(unfinished, patience_s, wait_s):
    machine = Segmenter(TURNS.model_copy(update={"patience_s": patience_s}))
    assert TurnEnded not in kinds(hear(machine, (1, 1), (wait_s - 0.05, 0), unfinished=unfinished))
    assert kinds(hear(machine, (0.1, 0))) == [TurnEnded]


def test_a_persons_pauses_are_kept_with_the_one_that_was_cut_short():
    machine = Segmenter(TURNS)
    hear(machine, (1, 1), (0.4, 0), (1, 1), (2, 0), (1, 1))
    machine.note_interruption()
    assert (list(machine.pauses_s), machine.turn_pauses_s) == (pytest.approx([0.4, 2], abs=0.04), [])


def test_done_ends_a_turn_even_in_noise_and_only_that_turn():
    machine = Segmenter(TURNS)
    machine.note_done()
    assert kinds(hear(machine, (2, 1))) == [TurnBegan]
    machine.note_done()
    assert kinds(hear(machine, (2, 1))) == [StretchEnded, TurnEnded, TurnBegan]


def test_a_late_verdict_on_an_earlier_pause_does_not_end_the_turn():
    machine = Segmenter(TURNS)
    _, first, _ = hear(machine, (1, 1), (0.3, 0), (1, 1), (0.3, 0), unfinished=None)
    machine.judge_pause(first.end_s, 0)
    assert hear(machine, (2, 0)) == []


def test_a_short_yes_is_a_turn_and_a_click_is_not():
    assert TurnEnded in kinds(hear(Segmenter(TURNS), (0.2, 0.5), (2, 0)))
    assert hear(Segmenter(TURNS), (0.06, 1), (2, 0)) == []


def test_faint_sound_opens_no_turn_while_the_agent_speaks():
    machine = Segmenter(TURNS)
    machine.agent_speaking = True
    assert hear(machine, (2, 0.6)) == []
    assert kinds(hear(machine, (0.5, 0.9))) == [TurnBegan]


def test_unbroken_speech_is_cut_where_it_is_quietest_and_none_is_lost():
    events = hear(Segmenter(TURNS), (10.5, 1), (0.1, 0.3), (20, 1), (2, 0))
    stretches = [event for event in events if isinstance(event, StretchEnded)]
    assert stretches[0].end_s == pytest.approx(10.55, abs=0.1)
    assert all(one.end_s == other.start_s for one, other in pairwise(stretches))
    assert stretches[-1].end_s >= 30.6


def test_a_turn_has_a_longest_length():
    assert TurnEnded in kinds(hear(Segmenter(TURNS), (TURNS.max_turn_s + 1, 1)))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.floats(0.03, 15), st.floats(0, 1)), max_size=12))
def test_any_sound_gives_ordered_bounded_stretches_and_every_turn_ends(script):
    machine = Segmenter(TURNS)
    events = hear(machine, *script, (2, 0))
    stretches = [event for event in events if isinstance(event, StretchEnded)]
    assert all(0 <= item.end_s - item.start_s <= MAX_STRETCH_S + 0.5 for item in stretches)
    assert all(one.end_s <= other.start_s for one, other in pairwise(stretches))
    assert kinds(events).count(TurnBegan) == kinds(events).count(TurnEnded)
    assert not machine.in_turn
