"""Makes a move: the lead-in, the sentence that is written meanwhile, then the question. It gives way to a new turn."""

from dataclasses import asdict

from agent.interview import probing, voice
from agent.interview.commands import Write
from agent.interview.events import Recorded
from agent.interview.hearing import is_floor_taken, next_turn
from agent.interview.state import Line, Phase, Response, State, Utterance
from agent.records.turn_record import TurnRecord
from dialogue.policy.conditions import SPEAKERS
from dialogue.policy.moves import Move, Prompt

ASKED_SHARE = 0.6  # Whoever breaks in after this much of a question is answering it.
READING_S, TYPED_CHARACTERS_PER_S = 1.5, 8  # So is whoever has had the time to read it and type what they sent.


def begin_response(state: State, move: Move, record: TurnRecord | None = None) -> None:
    response = state.response = Response(move, record)
    state.phase, state.question_is_open, state.owes_question = Phase.LEAD_IN, False, False
    state.overtaken = None
    state.expression = _expression(move, state.policy.safety.is_active)
    state.cancel_timer("silence")
    if not record:
        state.journal("move", action=move.action, reason=move.reason)
    if move.is_for_safety:
        state.goodbye = None
    announce(state, move)
    is_own = bool(record and record.reply and record.reply.source == "operator")
    lines = [Line(text, is_whole=move.whole, is_fixed=not is_own) for text in _opening_lines(move)]
    response.lines = lines if state.settings.reply.lead_in or not _is_reply(move) else []
    if move.empathy and move.empathy.reflect and state.instance.is_safe:
        speaker = SPEAKERS.get(state.arm.condition)
        options = (state.settings.with_speaker(speaker) if speaker else state.settings).reply.options()
        job, instance = state.begin_job("generate", None), state.instance
        state.commands.append(
            Write(job, instance.question, instance.text, move.empathy.polarity, options, state.reflections)
        )
    if state.is_live and move.early:  # Nothing that is said meanwhile undoes a wish to stop.
        _begin_asking(state, response)


def announce(state: State, move: Move) -> None:
    """Words of clear risk have had their alert already, when they were read."""
    state.shows_help |= move.shows_help
    if move.scored:
        state.journal("item", **asdict(move.scored))
    if move.alert and not (move.alert == "crisis" and state.turn and state.turn.alarm):
        state.alert(move.alert)


def go_on(state: State) -> bool:
    """While no line is playing. False if there is nothing to do but wait."""
    response = state.response
    assert response
    if state.turn and state.turn.recorded:
        return _log_instead(state, response, state.turn.recorded)
    response.said += [line for line in response.lines if line.state == "done"]
    response.lines = [line for line in response.lines if line.state != "done"]
    line, turn = next(iter(response.lines), None), next_turn(state)
    if not line and state.phase not in (Phase.WRITING, Phase.PROBING):
        _next_phase(state, response)
    elif state.ending or (turn and (not (line and line.is_whole) or voice.has_urgent_turn(state))):
        _give_way(state, response, turn)
    elif state.pressed and line and line.role == "question":
        _give_way(state, response, None)
    elif state.pauses:
        return say_operators_line(state)
    elif is_floor_taken(state) and not (line and line.is_whole):
        return False
    elif not line:
        return _take_sentence(state, response) if state.phase is Phase.WRITING else _take_probe(state, response)
    elif (
        state.phase is Phase.ASKING
        and state.waiting_lines
        and line.state == "queued"
        and not state.policy.safety.is_active
    ):
        # A line that the operator sent during the answer belongs before the next question.
        if any("?" in item.text for item in state.waiting_lines) and response.move.prompt and not state.goodbye:
            state.policy.agenda.held_back = response.move.prompt
            _end_response(state, response)
        return say_operators_line(state)
    else:
        state.false_stops += line.state == "cut" and line.resume_share > 0
        state.question_is_open = state.phase is Phase.ASKING and len(response.lines) == 1 and not state.goodbye
        voice.play(state, line)
    return True


def say_operators_line(state: State) -> bool:
    line = next((line for line in state.waiting_lines if not voice.is_silenced(state, line)), None)
    if line and not voice.has_urgent_turn(state):
        voice.play(state, line)
    return state.playing is not None


def settle(state: State, record: TurnRecord, said: list[Line]) -> None:
    if record.reply and not (state.turn and state.turn.recorded):
        record.reply.heard = " ".join(line.heard for line in said if line.heard)
    if said and said[0].start_s is not None and record.end_s is not None and not record.typed:
        record.timings_ms["first_audio"] = round(1000 * (said[0].start_s - record.end_s))
    state.journal("turn", record=record.as_json())
    state.turn = None


def _next_phase(state: State, response: Response) -> None:
    move, settings = response.move, state.settings
    if state.phase is Phase.LEAD_IN and _is_reply(move):
        state.phase, response.silent_since_s = Phase.WRITING, state.now_s
        if "generate" in state.jobs:
            state.set_timer("generate", settings.reply.deadline_s)
        # So that a study's arms cannot be told by their pace.
        if state.arm.condition and settings.reply.lead_in and settings.study.equal_pause_s:
            state.set_timer("equal pause", settings.study.equal_pause_s)
    elif state.phase is Phase.ASKING:
        _mark_asked(state, move.prompt)
        _end_response(state, response)
    else:
        # Not after an interruption: the rest of a story must be judged with its beginning.
        if state.phase is Phase.REFLECTING:
            state.journal("empathy", turn=state.turns, withheld=move.withheld)
            _empathised(state)
            state.new_instance()
        if "probe" in state.jobs:
            state.phase = Phase.PROBING
            state.set_timer("probe", settings.reply.deadline_s)
        else:
            _begin_asking(state, response)


def _take_probe(state: State, response: Response) -> bool:
    if "probe" not in state.jobs:
        _begin_asking(state, response)
    return "probe" not in state.jobs


def _take_sentence(state: State, response: Response) -> bool:
    if "generate" in state.jobs or "equal pause" in state.timers:
        return False
    sentence, has_lead_in = _adopt(state, response), state.settings.reply.lead_in
    if has_lead_in and response.record:
        response.record.timings_ms["pause"] = round(1000 * (state.now_s - response.silent_since_s))
    unsaid = [] if has_lead_in else [Line(text, is_fixed=False) for text in _opening_lines(response.move)]
    state.phase, response.lines = Phase.REFLECTING, [Line(sentence, is_fixed=False)] if sentence else unsaid
    return True


def _adopt(state: State, response: Response) -> str | None:
    record, written = response.record, response.written
    if not (written and record and record.reply):
        return None
    record.focus, record.emotion, record.causes = written.focus, written.emotion, written.causes
    record.distractors, record.reply.rejected = written.distractors, written.rejected
    record.timings_ms |= written.timings_ms
    if written.sentence:
        lead_in = f"{record.reply.text} " if state.settings.reply.lead_in else ""
        record.reply.text, record.reply.source = lead_in + written.sentence, "generated"
        state.reflections += (written.sentence,)
    return written.sentence


def _begin_asking(state: State, response: Response) -> None:
    probing.adopt_probe(state, response)
    move, prompt = response.move, response.move.prompt
    if not (move.is_for_safety or move.for_request):  # There the question is part of the reply.
        _settle(state, response)
    if not prompt:
        state.question_is_open = move.action == "wait"
        return _end_response(state, response)
    if prompt.topic is not None:
        state.expression, state.topic_number = "neutral", prompt.topic + 1
    is_closing = prompt.kind == "closing"
    if is_closing and next_turn(state) and not move.early:
        return _give_way(state, response, None)
    *before, last = prompt.lines
    response.lines = [Line(text, is_whole=is_closing) for text in move.asides]
    for text in before:
        response.lines.append(Line(text, "question" if "?" in text else "remark", 0, is_closing, prompt.is_fixed))
    response.lines.append(Line(last, "remark" if is_closing else "question", 0, is_closing, prompt.is_fixed))
    state.phase, state.policy.saying_goodbye = Phase.ASKING, is_closing
    state.goodbye = (move.reason if move.early else "completed") if is_closing else None


def _give_way(state: State, response: Response, turn: Utterance | None) -> None:
    """A question counts as asked only if what came may be its answer. Otherwise it is asked again afterwards."""
    state.yields += 1
    begun = [line for line in response.lines if line.start_s is not None]
    for line in begun:
        voice.finish(state, line, "dropped")
    response.said += begun
    prompt, has_begun = response.move.prompt, state.phase is Phase.ASKING and len(response.lines) == 1 and bool(begun)
    if has_begun and _is_answered(state, begun[0], turn):
        _mark_asked(state, prompt)
    elif prompt and prompt.is_new_question:
        state.overtaken = prompt, has_begun
    _end_response(state, response, was_interrupted=True)


def _is_answered(state: State, question: Line, turn: Utterance | None) -> bool:
    if state.pressed or (turn and turn.is_tapped) or question.heard_share >= ASKED_SHARE:
        return True
    if not turn:
        return False
    # A yes to a question about harm must be read with that question, however early it comes.
    tells_of_risk = turn.is_noticed and turn.reading and question.text in turn.reading.questions
    needed_s = READING_S + len(turn.text) / TYPED_CHARACTERS_PER_S
    had_time = turn.typed and (turn.start_s or 0.0) - (question.start_s or 0.0) >= needed_s
    return bool(tells_of_risk or had_time or state.policy.question is None)


def _mark_asked(state: State, prompt: Prompt | None) -> None:
    if prompt:
        state.mark_asked(prompt)


def _end_response(state: State, response: Response, was_interrupted: bool = False) -> None:
    state.end_job("generate", cancel=True)
    state.end_job("probe", cancel=True)
    state.cancel_timer("equal pause")
    _settle(state, response)
    state.phase, state.response, state.yields = Phase.LISTENING, None, state.yields * was_interrupted


def _settle(state: State, response: Response) -> None:
    if response.record:
        settle(state, response.record, response.said)
    response.record = None


def _log_instead(state: State, response: Response, recorded: Recorded) -> bool:
    """In replay the recording leads: the move is written down, and not made."""
    if "generate" in state.jobs or "probe" in state.jobs:
        return False
    _adopt(state, response)
    probing.adopt_probe(state, response)
    assert response.record
    response.record.reference = recorded.reference
    if response.move.empathy if recorded.got_empathy is None else recorded.got_empathy:
        _empathised(state)
    if recorded.ends_instance:
        state.new_instance()
    _end_response(state, response)
    return True


def _empathised(state: State) -> None:
    state.policy.empathised()
    state.threshold.empathised()


def _is_reply(move: Move) -> bool:
    """Where empathy is withheld, a plain phrase takes the same path, so that nothing else differs."""
    return bool(move.empathy or move.withheld)


def _opening_lines(move: Move) -> tuple[str, ...]:
    return (move.empathy.lead_in,) if move.empathy else move.remarks


def _expression(move: Move, is_concerned: bool) -> str:
    """A smile can wound as a glad word can, so a reply with any reservation gets a still face."""
    if is_concerned:
        return "concern"
    if not move.empathy or move.empathy.caveat:
        return "neutral"
    return "concern" if move.empathy.polarity == "negative" else "warmth"
