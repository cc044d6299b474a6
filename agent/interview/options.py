"""A questionnaire's options on the participant's page, and a tap on one."""

from typing import Any

from agent.interview.events import Tapped
from agent.interview.state import State, Utterance


def on_screen(state: State) -> dict[str, Any]:
    """From the moment that the item begins to be asked. The scores stay off the page."""
    policy = state.policy
    prompt = state.response.move.prompt if state.response else policy.agenda.standing
    is_open = state.question_is_open and state.may_listen and not (policy.safety.is_active or policy.wish.request)
    if not is_open or not prompt or prompt.topic is None or prompt.item is None:
        return {"item": None, "question": None, "labels": [], "back": False}
    questionnaire = policy.protocol.questionnaire_of(prompt.topic)
    assert questionnaire
    return {
        "item": f"{prompt.topic}.{prompt.item}",
        "question": questionnaire.items[prompt.item].question,
        "labels": [option.label for option in questionnaire.options_of(prompt.item)],
        "back": prompt.item > 0,
    }


def take_tap(state: State, tap: Tapped) -> None:
    """It is a typed answer in the option's own words, and so passes the risk check like any other."""
    shown, now_s = on_screen(state), state.now_s
    is_answered = state.pressed or any(utterance.is_over and utterance.text for utterance in state.utterances)
    if tap.item == shown["item"] and 0 <= tap.option < len(shown["labels"]) and not is_answered:
        text, questions = shown["labels"][tap.option], (shown["question"],)
        state.journal("words", start_s=now_s, end_s=now_s, text=text, typed=True, tapped=True)
        state.utterances.append(
            Utterance(now_s, now_s, text, text, questions=questions, typed=True, is_tapped=True, is_over=True)
        )
