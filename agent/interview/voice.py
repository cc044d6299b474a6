"""One line at a time: when it starts, when it stops for the participant, and how much of it was heard."""

from agent.interview.commands import Cancel, Play
from agent.interview.hearing import is_floor_contested
from agent.interview.state import Line, LineState, Span, State
from dialogue.policy.safety import digit_by_digit

READING_WORDS_PER_S = 3
RESUME_EARLIER_S = 0.4
NEARLY_DONE_S = 0.4
PLAYOUT_SLACK_S = 10.0
OPERATOR_ENDED = "the operator ended it"


def play(state: State, line: Line) -> None:
    gives_help = state.policy.safety.is_active or (line.role == "operator" and state.shows_help)
    job = state.begin_job("voice", state.settings.server.model_deadline_s)
    text = digit_by_digit(line.text) if gives_help else line.text
    state.commands.append(Play(job, text, line.resume_share, line.is_fixed, state.policy.requests.is_slowed))
    state.playing, state.is_stopping = line, False
    state.cancel_timer("silence")


def begin_sounding(state: State, length_s: float) -> None:
    line = state.playing
    assert line
    if line.start_s is None:
        line.start_s = state.now_s
        state.caption("agent", line.text)
        if line.role == "operator":
            state.policy.aside(line.text)
    line.length_s, line.end_s = length_s, state.now_s + (1 - line.resume_share) * length_s
    state.spans.append(Span(line.text, line.role != "remark", state.now_s))
    set_state(state, line, "playing")
    if not state.is_stopping:
        state.set_timer("voice", line.end_s - state.now_s + PLAYOUT_SLACK_S)


def show_caption_instead(state: State) -> None:
    """The voice has failed, and the line stays on screen for as long as it takes to read."""
    assert state.playing
    if state.playing.state != "playing":
        begin_sounding(state, 0.0)
    state.cancel_timer("voice")
    state.spans[-1].end_s = state.now_s
    state.set_timer("caption", len(state.playing.text.split()) / READING_WORDS_PER_S)


def stop_if_needed(state: State) -> None:
    line = state.playing
    if not line or state.is_stopping:
        return
    is_nearly_done = line.state == "playing" and line.end_s - state.now_s < NEARLY_DONE_S
    gives_way = not line.is_whole and not is_nearly_done and is_floor_contested(state)
    if not (
        gives_way or is_silenced(state, line) or has_urgent_turn(state) or (state.pressed and line.role == "question")
    ):
        return
    if gives_way and line.state == "playing":
        state.journal("barge_in", time_s=state.now_s, text=line.text)
    state.is_stopping = True
    if "voice" in state.jobs:
        state.commands.append(Cancel(state.jobs["voice"]))
        state.set_timer("voice", PLAYOUT_SLACK_S)
    else:
        end_sounding(state, 0.0, was_stopped=True)


def is_silenced(state: State, line: Line) -> bool:
    """The operator's lines are said in a pause too, and before an end of their own, if anyone is there to hear."""
    if line.role == "operator":
        return "connection" in state.pauses or state.ending not in (None, OPERATOR_ENDED)
    return bool(state.pauses or state.ending)


def has_urgent_turn(state: State) -> bool:
    return any(item.is_turn and item.risk and state.policy.is_urgent(item.text, item.risk) for item in state.utterances)


def end_sounding(state: State, share: float, was_stopped: bool) -> None:
    line, state.playing = state.playing, None
    assert line
    state.cancel_timer("caption")
    if line.state != "playing":
        return
    state.spans[-1].end_s = min(state.spans[-1].end_s, state.now_s)
    line.heard_share, line.end_s = max(line.heard_share, share), state.now_s
    if not was_stopped:
        return finish(state, line, "done")
    # What a pause stopped is said again from its start.
    line.resume_share = 0.0 if state.pauses or not line.length_s else max(0.0, share - RESUME_EARLIER_S / line.length_s)
    set_state(state, line, "cut")


def finish(state: State, line: Line, how: LineState) -> None:
    set_state(state, line, how)
    if line.start_s is not None:
        by = {"by": "operator"} if line.role == "operator" else {}
        state.journal("played", start_s=line.start_s, end_s=line.end_s, text=line.text, heard=line.heard, **by)


def set_state(state: State, line: Line, new: LineState) -> None:
    line.state = new
    if line.role == "operator":
        state.journal("line", line=line.number, text=line.text, state=new)
