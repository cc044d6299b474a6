"""What the participant's page and the console show of the state."""

from typing import Any

from agent.interview.options import on_screen
from agent.interview.state import Phase, State
from dialogue.policy.policy import ASKED_TO_WITHDRAW


def activity(state: State) -> str:
    if state.playing and state.playing.state == "playing":
        return "speaking"
    is_waiting = state.phase is Phase.LISTENING or any(
        not item.is_over and not item.is_muffled for item in state.utterances
    )
    return "listening" if is_waiting else "speaking" if state.response and state.response.said else "thinking"


def page(state: State) -> dict[str, dict[str, Any]]:
    """By the type of message. A participant never sees a score or their condition."""
    policy = state.policy
    return {
        **({"resources": {}} if state.shows_help else {}),
        "hold": {"on": policy.on_hold, "supervised": policy.supervised, "asked": _asks_to_continue(state)},
        "expression": {"name": state.expression},
        "paused": {"by": sorted(state.pauses)},
        "question": {
            "open": state.question_is_open,
            "number": state.topic_number,
            "total": len(policy.protocol.topics),
        },
        "options": on_screen(state),
        "state": {"state": activity(state)},
    }


def console(state: State) -> dict[str, Any]:
    return {
        "state": activity(state),
        "paused": sorted(state.pauses),
        "hold": state.policy.on_hold,
        "asks_to_continue": _asks_to_continue(state),
        "resuming": state.hold_lifted and state.policy.on_hold,
        "checking": state.policy.safety.is_checking,
        "wizard": state.wizard,
    }


def _asks_to_continue(state: State) -> bool:
    policy = state.policy
    return policy.on_hold and (state.pressed == "continue" or (policy.supervised and policy.safety.asked_to_go_on))


def wishes_to_withdraw(state: State) -> bool:
    return state.policy.leaving == ASKED_TO_WITHDRAW
