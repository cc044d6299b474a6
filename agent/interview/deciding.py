"""From a turn to a move and its record: the detector, the wizard's wait, the policy and the study's arm."""

from copy import deepcopy
from dataclasses import replace

from agent.interview.commands import Detect, KeepSignals
from agent.interview.doubts import doubtful_in
from agent.interview.events import Chose, Detected
from agent.interview.hearing import deadline_s
from agent.interview.state import Instance, Phase, State, Utterance
from agent.records.turn_record import (
    ItemRecord,
    Modalities,
    OperatorRecord,
    OpportunityRecord,
    Reply,
    RiskRecord,
    TurnRecord,
)
from dialogue.policy.empathy import Opportunity
from dialogue.policy.findings import Findings
from dialogue.policy.moves import Move
from dialogue.risk.levels import Risk
from dialogue.understanding.meaning import Request
from perception.opportunity import LABELS

WIZARD_TYPING_S = 60.0  # The participant waits in silence meanwhile.


def begin_deciding(state: State, turn: Utterance) -> None:
    state.utterances.remove(turn)
    state.phase, state.turn, state.detected, state.question_is_open = Phase.DECIDING, turn, None, False
    state.cancel_timer("silence")
    instance, job = instance_with(state, turn), state.begin_job("detect", deadline_s(state))
    state.pause_is_due, query = False, state.policy.query(turn.text)
    threshold = deepcopy(state.threshold)
    state.commands.append(Detect(job, instance.question, instance.text, instance.stretches, threshold, query))


def take_detection(state: State, detected: Detected) -> None:
    assert state.turn
    state.detected, state.turn.timings_ms["detect"] = detected, detected.spent_ms


def wants_the_wizard(state: State) -> bool:
    """Never while other words wait, as they may tell of risk."""
    turn, is_free = state.turn, not (state.pressed or state.ending or any(item.text for item in state.utterances))
    has_a_choice = turn and turn.risk and state.policy.is_ordinary(turn.text, turn.risk, _findings(state))
    return bool(
        state.wizard and state.policy.supervised and is_free and has_a_choice and state.policy.agenda.allows_empathy
    )


def ask_the_wizard(state: State) -> None:
    assert state.turn
    seen, wait_s = state.detected and state.detected.opportunity, state.settings.study.wizard_wait_s
    shown = seen and {"label": seen.label, "probabilities": dict(seen.probabilities)}
    state.journal("choice_awaited", turn=state.turns + 1, text=state.turn.text, wait_s=wait_s, opportunity=shown)
    state.phase, state.turn.wizard_asked_s = Phase.CHOOSING, state.now_s
    state.set_timer("wizard", wait_s)


def give_the_wizard_time(state: State) -> None:
    assert state.turn
    wait_s = state.settings.study.wizard_wait_s
    left_s = state.turn.wizard_asked_s + max(wait_s, WIZARD_TYPING_S) - state.now_s
    wait_s = round(max(0.0, min(wait_s, left_s)), 3)
    state.journal("choice_extended", turn=state.turns + 1, wait_s=wait_s)
    state.set_timer("wizard", wait_s)


def decide(state: State, choice: Chose | None = None) -> tuple[Move, TurnRecord]:
    turn, detected, policy = state.turn, state.detected, state.policy
    assert turn
    risk, was_for_safety = turn.risk or Risk(), policy.safety.is_active
    asking = policy.asking(turn.text, risk, _findings(state))
    if asking and not asking.also_answers and risk.level == "none":
        _take_up_overtaken(state, asking.request)
    question, topic = policy.standing_question, policy.agenda.topic_id
    state.cancel_timer("wizard")
    if state.phase is Phase.CHOOSING:
        turn.timings_ms["wizard"] = round(1000 * (state.now_s - turn.wizard_asked_s))
    before = state.instance
    is_safe = before.is_safe and risk.is_checked and risk.level == "none"
    state.instance = replace(instance_with(state, turn), is_safe=is_safe)
    if detected and not policy.agenda.items:
        state.threshold.observe(detected.probabilities)
    move = state.arm.apply(_choose_move(state, turn, risk, choice))
    if move.for_request and is_safe and not turn.recorded:
        state.instance = before
    record = TurnRecord(
        interview=state.name,
        turn=state.turns + 1,
        instance=state.instance.number,
        start_s=turn.start_s and round(turn.start_s, 3),
        end_s=turn.end_s and round(turn.end_s, 3),
        topic=topic,
        question=question,
        text=turn.text,
        typed=turn.typed,
        doubtful=list(turn.doubtful),
        language=turn.language,
        modalities=detected.modalities
        if detected
        else Modalities(text=bool(turn.text.strip()), audio=False, face=False),
        opportunity=OpportunityRecord.model_validate(detected.opportunity, from_attributes=True) if detected else None,
        risk=RiskRecord.of(risk) if risk.is_checked else None,
        request="correction" if move.corrects else asking.request if asking else None,
        item=ItemRecord.model_validate(move.scored, from_attributes=True) if move.scored else None,
        action=move.action,
        reason=move.reason,
        reply=_fixed_reply(move, choice),
        operator=OperatorRecord(choice=choice.label) if choice else None,
        timings_ms={"risk": 0} | turn.timings_ms,
    )
    state.journal("decision", record=record.as_json())
    if move.corrects and policy.agenda.summary:
        state.journal("summary_corrected", turn=record.turn, points=policy.agenda.summary.points, text=turn.text)
    state.commands.append(KeepSignals(record.turn, turn.stretches))
    if risk.level == "clear":
        state.hold_lifted = False  # Whoever asked for that had not heard this.
    if was_for_safety and not state.policy.safety.is_active:
        state.new_instance()
    state.previous, state.pressed = record, None
    return move, record


def _choose_move(state: State, turn: Utterance, risk: Risk, choice: Chose | None) -> Move:
    policy, text = state.policy, state.instance.text
    opportunity = seen = state.detected.opportunity if state.detected else None
    is_calm = risk.level == "none" and not policy.is_urgent(turn.text, risk)
    if is_calm and not policy.safety.is_active and (move := policy.obey(state.pressed)):
        return move
    if is_calm and policy.safety.is_checking and turn.text and not turn.is_whole:
        policy.safety.asked(False)  # What was lost of it may have taken back a no.
    if choice:
        certain = {label: float(label == choice.label) for label in LABELS}
        opportunity = replace(opportunity or Opportunity("none", certain, 0), label=choice.label, chosen=True)
    if opportunity and state.arm.condition == "none" and not state.settings.study.equal_follow_ups:
        opportunity = replace(opportunity, label="none")
    findings = _findings(state)
    if not turn.is_whole and turn.text and not choice and policy.is_ordinary(turn.text, risk, findings):
        return policy.answers.not_understood("part of the answer could not be transcribed")
    findings = replace(
        findings,
        main_point=None if doubtful_in(findings.main_point or "", turn.doubtful) else findings.main_point,
        is_doubtful=turn.trusted != turn.text,
        language=None if choice else turn.language,
    )
    move = policy.answer(turn.text, text, opportunity, risk, findings)
    if choice and choice.text and move.empathy:
        return replace(move, empathy=replace(move.empathy, lead_in=choice.text, reflect=False))
    if state.always_empathise and seen and not move.is_for_safety and text and not policy.agenda.items:
        return policy.answers.insist(move, text, seen)
    return move


def _findings(state: State) -> Findings:
    """What an English model makes of another language is no finding."""
    return state.detected.findings if state.detected and not (state.turn and state.turn.language) else Findings()


def _take_up_overtaken(state: State, request: Request) -> None:
    """A request that broke into a question is about that question. One that came before it only puts it off."""
    if state.overtaken and not state.policy.safety.is_active:
        prompt, has_begun = state.overtaken
        if has_begun and request != "correction":
            state.mark_asked(prompt)
        elif prompt.kind != "probe" or request != "correction":
            state.policy.agenda.held_back = prompt


def instance_with(state: State, turn: Utterance) -> Instance:
    instance = state.instance
    return replace(
        instance,
        question=instance.question if instance.text else state.policy.standing_question,
        text=f"{instance.text} {turn.text}".strip(),
        stretches=instance.stretches + turn.stretches,
        doubtful=instance.doubtful + turn.doubtful,
    )


def _fixed_reply(move: Move, choice: Chose | None) -> Reply | None:
    if move.empathy:
        return Reply(text=move.empathy.lead_in, source="operator" if choice and choice.text else "stock")
    lines = (*move.remarks, *(move.prompt.lines if move.prompt else ()))
    return Reply(text=" ".join(lines), source="script") if (move.is_for_safety or move.for_request) and lines else None
