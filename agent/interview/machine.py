"""`Interview.step` is the whole conversation: it takes in one event, and then does whatever has become possible."""

from typing import Any, get_args

from agent.interview import deciding, events, hearing, options, probing, responding, voice
from agent.interview.commands import Close, Command, EndTurn, StopListening
from agent.interview.doubts import without_doubts
from agent.interview.events import Event, Pauser
from agent.interview.state import Line, Phase, Stage, State
from agent.settings.schema import Settings
from dialogue.policy.answers import PolicyOptions
from dialogue.policy.conditions import Arm, Condition
from dialogue.policy.empathy import EmpathyOptions
from dialogue.policy.policy import Policy
from dialogue.policy.protocol import Protocol
from dialogue.policy.threshold import Adaptation, AdaptiveThreshold

CONSOLE_GRACE_S = 15.0  # Time to reload it.
HOLD_SILENCE_S = 60.0  # Until the researcher is told.
WAIT_S = 120.0  # For someone who asked for a moment. Then the interview pauses.
SLOWED_PATIENCE = 2
LISTEN_AGAIN_S = 3.0
PLAYOUT_TAIL_S = 0.4
LAST_WORDS_S = 90.0
MAX_WAITING_LINES = 5
CONNECTION_LOST = "the connection was lost"


class Interview:
    def __init__(
        self,
        name: str | None,
        settings: Settings,
        protocol: Protocol,
        condition: Condition | None = None,
        always_empathise: bool = False,
    ) -> None:
        rules, detector = settings.interview, settings.detector
        empathy = EmpathyOptions(rules.max_empathy_in_a_row, settings.reply.polarity_certainty)
        limits = PolicyOptions(
            empathy, rules.questions_per_topic, rules.short_answer_words, rules.silent_questions_to_close
        )
        self.state = State(
            name,
            settings,
            Policy(protocol, limits, settings.seed),
            Arm(condition, protocol.lead_ins, settings.seed),
            AdaptiveThreshold(Adaptation(detector.person_adaptation, detector.recent_empathy)),
            always_empathise,
            room_echoes=settings.turns.half_duplex,
            wizard=settings.study.wizard,
        )

    def step(self, event: Event, now_s: float = 0.0) -> list[Command]:
        """`now_s` is media time. A result or a timer that nothing waits for any more is dropped."""
        state = self.state
        if state.phase is Phase.CLOSED:
            return []
        if state.is_live and not state.pauses:
            state.policy.spend(round(now_s, 3) - state.now_s)
        state.now_s = round(now_s, 3)
        _take(state, event)
        while _advance(state):
            pass
        commands, state.commands = state.commands, []
        return commands


def _take(state: State, event: Event) -> None:
    if isinstance(event, events.Heard):
        hearing.hear(state, event)
    elif isinstance(event, events.Result):
        if stage := next((stage for stage, job in state.jobs.items() if job == event.job), None):
            _take_result(state, stage, event)
    elif isinstance(event, events.Control):
        _obey(state, event)
    elif isinstance(event, events.Started):
        state.is_live, state.policy.supervised = True, event.is_supervised
        responding.begin_response(state, state.policy.begin())
    elif isinstance(event, events.Restarted):
        _restart(state)
    elif event.name in state.timers:
        state.timers.remove(event.name)
        _time_out(state, event.name)


def _take_result(state: State, stage: Stage, result: events.Result) -> None:
    if isinstance(result, events.Sounding):
        return voice.begin_sounding(state, result.length_s)
    state.end_job(stage, cancel=isinstance(result, events.Failed))
    match result:
        case events.RiskRead():
            hearing.take_reading(state, result.job, result.risk, result.spent_ms)
        case events.Detected():
            deciding.take_detection(state, result)
        case events.Written() if state.response and stage == "probe":
            state.response.probe = without_doubts(result, state.instance.doubtful)
        case events.Written() if state.response:
            state.response.written = without_doubts(result, state.instance.doubtful)
        case events.Played():
            voice.end_sounding(state, result.share, result.was_stopped)
        case events.Failed():
            is_decided = stage in ("generate", "probe", "voice")
            state.journal("fault", stage=stage, turn=state.turns + (not is_decided), error=result.error)
            if stage == "risk":
                hearing.take_reading(state, result.job, None, 0)
            elif stage == "voice":
                voice.show_caption_instead(state)


def _obey(state: State, event: events.Control) -> None:
    match event:
        case events.Pressed("typing"):
            state.cancel_timer("silence")
        case events.Pressed("done"):
            state.commands.append(EndTurn())
        case events.Pressed("continue") if state.policy.on_hold:
            state.pressed = "continue"
        case events.Pressed("skip" | "repeat") if state.question_is_open and not state.pauses:
            state.pressed = event.button
        case events.Pressed("back") if options.on_screen(state)["back"]:
            state.pressed = "back"
        case events.Tapped():
            options.take_tap(state, event)
        case events.HoldLifted(on):
            state.hold_lifted = on and state.policy.on_hold
        case events.PauseSet(by, on):
            if on and by in ("participant", "connection"):
                _alert_if_leaving(state)
            _set_pause(state, by, on)
        case events.ConsoleSet(True):
            state.policy.supervised = True
            state.cancel_timer("console")
        case events.ConsoleSet(False) if state.policy.supervised:
            state.set_timer("console", CONSOLE_GRACE_S)
        case events.WizardSet(on):
            state.wizard = on
        case events.WizardTyping(turn) if state.phase is Phase.CHOOSING and turn == state.turns + 1:
            deciding.give_the_wizard_time(state)
        case events.Chose() if state.phase is Phase.CHOOSING and event.turn == state.turns + 1:
            _conclude(state, event)
        case events.LineSent(text) if len(state.waiting_lines) < MAX_WAITING_LINES and not state.ending:
            state.operator_lines.append(
                Line(text, "operator", len(state.operator_lines) + 1, is_whole=True, is_fixed=False)
            )
            voice.set_state(state, state.operator_lines[-1], "queued")
        case events.EndAsked(how):
            _begin_ending(state, how)


def _time_out(state: State, name: str) -> None:
    stage: Any = name
    if stage == "voice" and state.is_stopping:
        _take_result(state, stage, events.Played(state.jobs[stage], 0.0, was_stopped=True))
    elif stage in get_args(Stage):
        _take_result(state, stage, events.Failed(state.jobs[stage], "past the deadline"))
    elif name == "caption":
        voice.end_sounding(state, 0.0, was_stopped=False)
    elif name == "wizard":
        _conclude(state)
    elif name == "console":
        state.policy.supervised = False
    elif name == "silence" and state.utterances:
        state.set_timer(name, LISTEN_AGAIN_S)  # A cough does not renew the patience.
    elif name == "silence":
        move = state.policy.silence()
        state.pause_is_due = move.action == "wait"
        responding.begin_response(state, move)
    elif name == "goodbye" and state.goodbye and not hearing.is_floor_taken(state):
        _begin_ending(state, state.policy.leaving or state.goodbye)
    elif name == "last words":
        state.journal("fault", stage=name, error="past the deadline")
        hearing.hear(state, events.ListeningEnded())
    elif name.startswith("pause by"):
        _begin_ending(state, CONNECTION_LOST if name.endswith("connection") else "it was paused for too long")


def _advance(state: State) -> bool:
    """One thing at a time. False when there is nothing to do but wait."""
    if state.phase is Phase.CLOSED:
        return False
    hearing.check_words(state)
    hearing.sort_utterances(state)
    # Someone in crisis is not cut off because the operator has gone.
    is_unwatched = not (state.policy.supervised or state.policy.safety.is_active)
    _set_pause(state, "console", is_unwatched and state.settings.study.require_console and state.is_live)
    voice.stop_if_needed(state)
    probing.write_probe(state)
    if state.playing:
        return False
    if state.phase is Phase.LISTENING:
        return _listen(state)
    if state.phase not in (Phase.DECIDING, Phase.CHOOSING):
        return responding.go_on(state)
    if "detect" in state.jobs or (state.phase is Phase.CHOOSING and deciding.wants_the_wizard(state)):
        return False
    if state.phase is Phase.DECIDING and deciding.wants_the_wizard(state):
        deciding.ask_the_wizard(state)
    else:
        _conclude(state)
    return True


def _listen(state: State) -> bool:
    policy = state.policy
    if turn := hearing.next_turn(state):
        deciding.begin_deciding(state, turn)
        return True
    is_taken = hearing.is_floor_taken(state)
    if (not is_taken or state.ending) and responding.say_operators_line(state):
        return True
    if state.ending and not (state.is_listening or state.utterances):
        _close(state, state.ending)
    if state.pause_is_due and not is_taken:
        state.pause_is_due = False
        _set_pause(state, "participant", True)
    if state.ending or state.pauses or not state.is_live:
        state.owes_question |= bool(state.pauses)
        state.cancel_timer("silence")
        return False
    if state.goodbye:
        if not is_taken and "goodbye" not in state.timers:
            state.set_timer("goodbye", PLAYOUT_TAIL_S)
        return False
    if not is_taken:
        pressed, lifted, owed = state.pressed, state.hold_lifted and policy.on_hold, state.owes_question
        state.pressed, state.hold_lifted, state.owes_question = None, False, False
        move = policy.resume("the operator chose to go on") if lifted else policy.obey(pressed)
        if move := move or (policy.take_up() if owed else None):
            responding.begin_response(state, move)
            return True
    if "silence" not in state.timers:
        state.set_timer("silence", _patience_s(state))
    return False


def _patience_s(state: State) -> float:
    rules, safety = state.settings.interview, state.policy.safety
    if state.policy.requests.is_waiting:
        return max(WAIT_S, rules.silence_s)
    if state.policy.requests.is_slowed and not safety.is_active:
        return SLOWED_PATIENCE * rules.silence_s
    if not safety.on_hold or (safety.question and not safety.is_silent):
        return rules.silence_s
    return rules.crisis_hold_s if safety.is_silent else min(HOLD_SILENCE_S, rules.crisis_hold_s)


def _conclude(state: State, choice: events.Chose | None = None) -> None:
    move, record = deciding.decide(state, choice)
    state.leaving_alerted = False
    if not state.ending and (not state.goodbye or move.is_for_safety):
        return responding.begin_response(state, move, record)
    if not move.is_for_safety:
        record.action, record.reason, record.reply = "close", "the interview ended before a reply", None
    responding.announce(state, move)
    responding.settle(state, record, [])
    state.phase, state.yields = Phase.LISTENING, state.yields + 1


def _set_pause(state: State, by: Pauser, on: bool) -> None:
    if state.ending or on == (by in state.pauses):
        return
    state.pauses ^= {by}
    state.journal("paused" if on else "resumed", by=by, time_s=state.now_s)
    limits = state.settings.server
    if on:
        state.set_timer(f"pause by {by}", limits.resume_s if by == "connection" else limits.pause_s)
    else:
        state.cancel_timer(f"pause by {by}")
        state.leaving_alerted = False


def _alert_if_leaving(state: State) -> None:
    if state.policy.safety.is_active and not state.leaving_alerted:
        state.leaving_alerted = True
        state.alert("left")


def _begin_ending(state: State, how: str) -> None:
    """The last words still get their risk check, and their line in the log."""
    if not state.ending:
        state.ending = how
        state.commands.append(StopListening())
        state.set_timer("last words", LAST_WORDS_S)


def _close(state: State, how: str) -> None:
    if how != voice.OPERATOR_ENDED:
        _alert_if_leaving(state)
    for line in state.waiting_lines:
        voice.finish(state, line, "dropped")
    for name in sorted(state.timers):
        state.cancel_timer(name)
    state.phase = Phase.CLOSED
    state.commands.append(Close(how))


def _restart(state: State) -> None:
    """What was lost is asked for again, and the interview waits for its page."""
    pauses, ending, lost_jobs = state.pauses - {"connection"}, state.ending, set(state.jobs)
    state.journal("restarted")
    state.jobs, state.timers, state.pauses, state.ending, state.is_listening = {}, set(), set(), None, True
    for by in ("connection", *sorted(pauses)):
        _set_pause(state, by, True)
    if state.playing:
        voice.end_sounding(state, 0.0, was_stopped=True)
    hearing.cut_off_speech(state)
    for utterance in state.utterances:
        utterance.reading = utterance.reading if utterance.risk else None
    if state.turn and ("detect" in lost_jobs or state.phase is Phase.CHOOSING):
        state.utterances.insert(0, state.turn)
        state.phase, state.turn = Phase.LISTENING, None
    _obey(state, events.ConsoleSet(False))
    if ending:
        _begin_ending(state, ending)
