"""While an answer is given: what the listener should expect, and what the interview would do if it ended now."""

from copy import deepcopy
from typing import NamedTuple

from agent.interview import view
from agent.interview.commands import Command
from agent.interview.deciding import instance_with
from agent.interview.events import SpeechEnded
from agent.interview.machine import Interview
from agent.interview.state import Phase, State, Utterance


class Expectation(NamedTuple):
    question: str | None = None
    awaits_answer: bool = False
    short_answer: bool = False
    agent_speaking: bool = False
    yields: int = 0
    on_hold: bool = False
    is_urgent: bool = False


def expectation(state: State) -> Expectation:
    on_hold = state.policy.on_hold
    return Expectation(
        state.policy.standing_question,
        state.phase is Phase.LISTENING,
        state.expects_short_answer,
        view.activity(state) == "speaking" and state.playing is not None,
        state.yields,
        on_hold,
        not on_hold and any(item.is_noticed and not item.is_over for item in state.utterances),
    )


def answer_so_far(state: State) -> Utterance | None:
    """Only once all its words have passed the risk check, as no others may reach the speaker."""
    if len(state.utterances) != 1 or state.playing or not state.may_listen or state.policy.safety.is_active:
        return None
    (speech,) = state.utterances
    is_safe = speech.risk and speech.risk.is_checked and not speech.is_noticed
    return speech if is_safe and speech.text and not (speech.is_over or speech.is_muffled) else None


def words_for_the_speaker(state: State, speech: Utterance) -> tuple[str | None, str] | None:
    """The question and the answer that a reflection would be written on."""
    instance, agenda = instance_with(state, speech), state.policy.agenda
    may_reflect = instance.is_safe and agenda.allows_empathy and not (agenda.items or speech.language)
    return (instance.question, instance.text) if may_reflect else None


def as_if_ended(interview: Interview, speech: Utterance) -> tuple[Interview, list[Command]]:
    """A copy in which the answer is over, and what it asks for. The interview itself is not touched."""
    state = interview.state
    twin = deepcopy(interview, {id(fixed): fixed for fixed in (state.settings, state.policy.protocol)})
    return twin, twin.step(SpeechEnded(speech.start_s or 0.0, speech.end_s or 0.0), state.now_s)
