"""Words come in here. All of them pass the risk check, and only then are they a turn, a backchannel or an echo."""

from collections.abc import Sequence
from dataclasses import replace

from agent.interview.commands import Backchannel, ReadRisk, Show
from agent.interview.events import (
    Heard,
    ListeningEnded,
    Recorded,
    SpeechBegan,
    SpeechEnded,
    SpeechPaused,
    SpeechResumed,
    TalkedOver,
    Transcribed,
    Typed,
)
from agent.interview.segmenter import ECHO_TAIL_S
from agent.interview.state import Phase, Span, State, Utterance
from dialogue.policy.intents import intent_of, is_backchannel, is_echo, says_yes, without_echo
from dialogue.risk.levels import Risk
from dialogue.risk.rules import check_rules
from perception.speech.transcript import Transcript

AUDIBLE_ANSWER_S = 0.8  # Wordless sound shorter than this is a cough, not an answer that was missed.
MAX_YIELDS = 3  # Or a television in the room would keep the agent silent for ever.
MAX_FALSE_STOPS = 2
GOING_ON_S = 1.5
TYPED_BACKLOG = 3
HESITATION_S = 3.0  # Beyond the longest wait.
SPLIT_S = 1.0  # Half duplex cuts speech in two where the agent's voice ends.
RUN_UP_WORDS = 15
URGENT_S = 1.5  # As long as the crisis script will wait for a model.
OWN_VOICE, HALF_DUPLEX = "the agent's own voice", "half duplex"


def hear(state: State, event: Heard) -> None:
    questions, now_s = state.policy.open_questions, state.now_s
    unended = [utterance for utterance in state.utterances if not utterance.is_over]
    speech = next(iter(unended), None)
    match event:
        case SpeechBegan():
            state.utterances.append(Utterance(event.start_s, questions=questions, is_muffled=event.is_muffled))
            state.utterances[-1].talks_over = _has_just_taken_the_floor(state) and not event.is_muffled
        case TalkedOver() if speech:
            unended[-1].talks_over = True
        case SpeechPaused() if speech:
            unended[-1].paused_s = event.end_s
            if not (state.playing or unended[-1].is_muffled) and state.may_listen:
                state.commands.append(Show({"type": "nod"}))
        case SpeechResumed() if speech:
            unended[-1].paused_s = None
        case Transcribed() if speech:
            _add_stretch(state, speech, event)
        case SpeechEnded() if speech:
            speech.end_s, speech.is_over = event.end_s, True
        case ListeningEnded():
            state.is_listening = False
            cut_off_speech(state)
        case Typed() if event.id not in state.typed_ids and not state.ending:
            if sum(utterance.typed for utterance in state.utterances) < TYPED_BACKLOG:
                state.typed_ids.add(event.id)
                state.journal("words", start_s=now_s, end_s=now_s, text=event.text, typed=True, id=event.id)
                typed = Utterance(now_s, now_s, event.text, event.text, questions=questions, typed=True, is_over=True)
                state.utterances.append(typed)
        case Recorded(question, text, start_s, end_s, stretches):
            if start_s is None:  # A lone answer, which gets the move that a live interview would make.
                state.policy.agenda.assume(question)
            else:
                state.policy.follow_recording(question, new_topic=not state.instance.text)
            state.journal(
                "words",
                start_s=start_s and round(start_s, 3),
                end_s=end_s and round(end_s, 3),
                text=text,
                **_marks(event.recognised),
            )
            questions = state.policy.open_questions
            turn = Utterance(start_s, end_s, text, text, stretches, questions, event, is_over=True)
            if event.recognised:
                turn.recognised, turn.trusted = event.recognised, _trusted(event.recognised)
            state.utterances.append(turn)


def cut_off_speech(state: State) -> None:
    for utterance in state.utterances:
        if not utterance.is_over:
            utterance.is_over, utterance.is_whole, utterance.end_s = (
                True,
                not utterance.text,
                utterance.end_s or utterance.start_s,
            )


def check_words(state: State) -> None:
    """The rules alert at once. The classifier reads one utterance at a time, and again whenever it has grown."""
    for utterance in state.utterances:
        reading = _reading(state, utterance)
        if utterance.is_turn or (utterance.reading and replace(utterance.reading, job=0) == reading):
            continue
        if by_rule := _by_rule(state, utterance, reading):
            _raise_alarm(state, utterance, by_rule)
        utterance.risk = None
        if not reading.text:
            utterance.risk = by_rule or Risk(probability=0.0)
        elif "risk" not in state.jobs:
            job = state.begin_job("risk", deadline_s(state))
            utterance.reading = replace(reading, job=job)
            state.commands.append(utterance.reading)


def take_reading(state: State, job: int, risk: Risk | None, spent_ms: int) -> None:
    """With no `risk`, the classifier failed and the rules stand alone."""
    utterance = next((item for item in state.utterances if item.reading and item.reading.job == job), None)
    if not utterance or not utterance.reading:
        return
    if not risk or risk.level != "clear":
        risk = _by_rule(state, utterance, utterance.reading) or risk or utterance.alarm or Risk()
    if risk.level == "clear":
        _raise_alarm(state, utterance, risk)
    elif not risk.is_checked:
        state.alert("unchecked")
    if utterance.alarm and risk.level == "none":
        risk = replace(utterance.alarm, level="unsure")  # Later words may explain it, or only drown it.
    utterance.risk, utterance.timings_ms["risk"] = risk, spent_ms
    _backchannel(state, utterance)


def sort_utterances(state: State) -> None:
    """Each that is over and has been read becomes a turn, or is journalled as none."""
    for utterance in list(state.utterances):
        if utterance.is_turn or not utterance.is_over or not utterance.risk:
            continue
        if reason := _reason_to_ignore(state, utterance):
            state.utterances.remove(utterance)
            state.journal(
                "ignored", start_s=utterance.start_s, end_s=utterance.end_s, text=utterance.text, reason=reason
            )
            state.room_echoes |= reason == OWN_VOICE
            if utterance.is_muffled and utterance.reading:
                state.ignored = utterance.end_s or 0.0, utterance.reading.text
        utterance.is_turn = not reason
        if utterance.text:
            state.caption("you", "" if reason else utterance.text)


def next_turn(state: State) -> Utterance | None:
    return next((utterance for utterance in state.utterances if utterance.is_turn), None)


def is_floor_taken(state: State) -> bool:
    """Finished words are always waited for. Only the waiting for speech that goes on is limited."""
    heard = [utterance for utterance in state.utterances if not utterance.is_muffled or utterance.is_noticed]
    return any(utterance.is_over or state.yields < MAX_YIELDS for utterance in heard)


def is_floor_contested(state: State) -> bool:
    """Whether there is reason to stop the voice."""
    if next_turn(state):
        return True
    # In a room with an echo or much noise, only words can tell.
    trusts_sound = not state.room_echoes and state.false_stops < MAX_FALSE_STOPS
    return state.yields < MAX_YIELDS and any(
        (utterance.text and not _reason_to_ignore(state, utterance)) or (utterance.talks_over and trusts_sound)
        for utterance in state.utterances
    )


def deadline_s(state: State) -> float:
    is_urgent = any(utterance and utterance.alarm for utterance in (state.turn, *state.utterances))
    return min(URGENT_S if is_urgent else float("inf"), state.settings.server.model_deadline_s)


def _has_just_taken_the_floor(state: State) -> bool:
    """Speech that begins now is most likely the rest of their answer, so the voice stops before any word is known."""
    response, line = state.response, state.playing
    if not (response and response.record and line) or response.record.typed or response.said:
        return False
    return line.start_s is None or state.now_s - line.start_s < GOING_ON_S


def _add_stretch(state: State, speech: Utterance, stretch: Transcribed) -> None:
    speech.end_s, speech.goes_on, speech.timings_ms["transcribe"] = stretch.end_s, stretch.goes_on, stretch.spent_ms
    speech.is_whole &= stretch.text is not None
    if stretch.text:
        part = Transcript(stretch.text, stretch.is_doubtful, stretch.doubtful_words, stretch.language, stretch.english)
        state.journal(
            "words",
            start_s=round(stretch.start_s, 3),
            end_s=round(stretch.end_s, 3),
            text=stretch.text,
            **_marks([part]),
        )
        speech.text, speech.stretches = f"{speech.text} {stretch.text}".strip(), (*speech.stretches, stretch.start_s)
        speech.recognised += (part,)
        speech.trusted = _trusted(speech.recognised)
        if not speech.is_muffled:
            state.caption("you", speech.text, final=False)


def _trusted(parts: Sequence[Transcript]) -> str:
    return " ".join(part.text for part in parts if not part.is_doubtful)


def _marks(parts: Sequence[Transcript]) -> dict[str, object]:
    """For the journal."""
    marks = {
        "doubtful": any(part.is_doubtful for part in parts),
        "doubtful_words": [word for part in parts for word in part.doubtful_words],
        "language": next((part.language for part in parts if part.language), None),
    }
    return {name: mark for name, mark in marks.items() if mark}


def _reading(state: State, utterance: Utterance) -> ReadRisk:
    """What the classifier must read of it, less the agent's own words, which speak of harm when it asks about harm."""
    spans, texts = _overlapped(state, utterance), (utterance.english, utterance.trusted)
    newer = tuple(span.text for span in spans if span.is_question and span.text not in utterance.questions)
    # "Mm-hm" over what the agent says next does not take back a no that was given before it.
    is_answered = spans and state.previous and state.previous.question in utterance.questions
    is_past = is_answered and not any(span.text in utterance.questions for span in spans)
    standing = () if is_past and is_backchannel(utterance.text, to_question=False) else utterance.questions
    questions = tuple(dict.fromkeys((*standing, *newer)))
    if utterance.is_muffled or _is_echo(state, utterance):
        own_words = " ".join(span.text for span in spans)
        return ReadRisk(0, questions, *(without_echo(text, own_words) for text in texts))
    is_whole_in_itself = intent_of(utterance.text) or says_yes(utterance.text) is not None or not utterance.text
    run_up = "" if is_whole_in_itself else _run_up(state, utterance)
    return ReadRisk(0, questions, *(f"{run_up} {text}".strip() for text in texts))


def _run_up(state: State, utterance: Utterance) -> str:
    """A long hesitation can split one statement over two turns, so the risk check reads across it."""
    previous, (ignored_s, ignored) = state.previous, state.ignored
    if ignored and abs((utterance.start_s or 0) - ignored_s) < SPLIT_S:
        return " ".join(ignored.split()[-RUN_UP_WORDS:])
    if not previous or previous.question != state.policy.standing_question:
        return ""
    was_noticed = previous.risk and previous.risk.level != "none"
    hesitated = (utterance.start_s or 0) - (previous.end_s or 0) < state.settings.turns.wait_s(1) + HESITATION_S
    return " ".join(previous.text.split()[-RUN_UP_WORDS:]) if hesitated and not was_noticed else ""


def _by_rule(state: State, utterance: Utterance, reading: ReadRisk) -> Risk | None:
    """Words that are much like an echo are also read whole, unless the agent's own would trip a rule."""
    own_words = " ".join(span.text for span in _overlapped(state, utterance))
    whole = None if check_rules((), own_words) else check_rules(reading.questions, utterance.trusted)
    return check_rules(reading.questions, reading.trusted) or whole


def _raise_alarm(state: State, utterance: Utterance, risk: Risk) -> None:
    if not utterance.alarm:
        utterance.alarm = risk
        state.alert("crisis")
        for stage in {"risk", "detect"} & state.jobs.keys():
            state.set_timer(stage, deadline_s(state))


def _overlapped(state: State, utterance: Utterance) -> list[Span]:
    start_s, end_s = utterance.start_s or 0.0, utterance.end_s or 0.0
    tail_s = 0 if utterance.typed else ECHO_TAIL_S
    return [span for span in state.spans if span.start_s < end_s and start_s < span.end_s + tail_s]


def _is_within(utterance: Utterance, spans: list[Span]) -> bool:
    return bool(spans) and (utterance.end_s or 0.0) <= spans[-1].end_s + 2 * ECHO_TAIL_S


def _is_echo(state: State, utterance: Utterance) -> bool:
    """An answer may borrow the question's words, but it outlasts the agent's voice, which an echo does not."""
    spans = _overlapped(state, utterance)
    own_words = " ".join(span.text for span in spans)
    return (
        not utterance.typed and _is_within(utterance, spans) and is_echo(utterance.text, own_words, state.room_echoes)
    )


def _reason_to_ignore(state: State, utterance: Utterance) -> str | None:
    spans = _overlapped(state, utterance)
    if utterance.typed or utterance.recorded or utterance.is_noticed:
        return None
    if not utterance.text:
        is_audible = (utterance.end_s or 0.0) - (utterance.start_s or 0.0) >= AUDIBLE_ANSWER_S and not spans
        # Weeping in a hold is not talked over, and does not put off the guidance or the alert for silence.
        may_ask_again = not (state.goodbye or state.ending or state.policy.on_hold)
        return None if (is_audible or not utterance.is_whole) and may_ask_again else "no words"
    if _is_echo(state, utterance):
        return OWN_VOICE
    if utterance.is_muffled:
        return HALF_DUPLEX
    was_asked = any(span.is_question for span in spans)
    during = spans and (_is_within(utterance, spans) or not was_asked)
    return "a backchannel" if during and is_backchannel(utterance.text, was_asked) else None


def _backchannel(state: State, utterance: Utterance) -> None:
    """At a pause in mid-sentence, or once the person has gone on: never as a filler before a reply."""
    phrases, every_s = state.policy.protocol.backchannels, state.settings.interview.backchannel_s
    is_safe = utterance.risk and utterance.risk.is_checked and utterance.risk.level == "none"
    is_fitting = state.phase is Phase.LISTENING and not (
        state.room_echoes or state.policy.safety.is_active or state.playing
    )
    is_due = every_s and state.now_s - max(state.backchannel_s, utterance.start_s or 0.0) >= every_s
    if phrases and is_safe and is_fitting and is_due and utterance.goes_on and not utterance.is_over:
        phrase = phrases[state.backchannels % len(phrases)]
        state.backchannels, state.backchannel_s = state.backchannels + 1, state.now_s
        state.journal("backchannel", time_s=state.now_s, text=phrase)
        state.commands.append(Backchannel(phrase))
