"""Scripted conversations. The listener and loudspeaker are stand-ins, and nothing sleeps."""

import asyncio
from types import SimpleNamespace

import numpy as np
import pytest

from agent.interview.segmenter import SilenceElapsed
from agent.interviewer import Turn
from agent.live.controls import Controls
from agent.live.conversation import Conversation
from agent.live.listener import Heard
from agent.live.workers import Workers
from agent.models.voice import Clip
from agent.records.log import InterviewLog
from tests.support import read_lines, stand_in_models


class Stage:
    """Gives the next of `answers` whenever the agent listens, and says `over[line]` while the agent says `line`."""

    def __init__(self, folder, protocol, answers, over=None, overrides=None):
        self.models = stand_in_models(overrides)
        self.models.voice = SimpleNamespace(
            kept=lambda text: None, speak=lambda text, keep: Clip(np.zeros(1)), sample_rate=1
        )
        self.answers, self.over, self.said, self.shown = list(answers), dict(over or {}), [], []
        self.played_share, self.hang_up_on = 1.0, None
        self.log, self.workers = InterviewLog(folder / "interview", {}), Workers(1)
        self.controls = Controls()
        self.conversation = Conversation(
            self.models, self.workers, self.models.settings, protocol, self.log, self, self.show, self.controls
        )
        self.listener = self.conversation.listener

    def utter(self, text, after_s=1.0):
        machine = self.listener.machine
        start_s, machine.now_s = machine.now_s + after_s, machine.now_s + after_s + 1
        self.listener.heard.put_nowait(Heard(Turn(text, start_s, machine.now_s), 0))

    def show(self, message):
        self.shown.append(message)
        if message.get("speaker") == "agent":
            self.said.append(message["text"])
        if message.get("state") == "listening" and self.listener.heard.empty():
            answer = self.answers.pop(0) if self.answers else None
            if answer is None:
                self.task.cancel()
            elif answer == "<continue>":
                self.controls.go_on = "participant"
            elif answer == "<silence>":
                self.listener.heard.put_nowait(SilenceElapsed())
            else:
                self.utter(answer)

    async def play(self, samples):
        if self.said[-1] in self.over:
            self.utter(self.over.pop(self.said[-1]), after_s=0.1)
        self.listener.machine.now_s += 1
        if self.said[-1] == self.hang_up_on:
            self.played_share = 0.5
            self.task.cancel()
            await asyncio.Event().wait()

    async def run(self):
        self.task = asyncio.create_task(self.conversation.run())
        await asyncio.wait([self.task], timeout=60)
        self.how = "hung up" if self.task.cancelled() else self.task.result()
        await self.conversation.settle_the_rest()
        self.log.close(self.how)
        self.workers.close()
        self.turns = read_lines(self.log.folder / "turns.jsonl")
        self.events = read_lines(self.log.folder / "events.jsonl")
        assert asyncio.all_tasks() == {asyncio.current_task()}
        return self


@pytest.fixture
def stage(tmp_path, protocol):
    return lambda *answers, **options: Stage(tmp_path, protocol, answers, **options)


ORDINARY = "I take the bus to work on most days"


async def test_a_whole_interview_asks_every_question_and_repeats_no_phrase(stage, protocol):
    answers = [f"{verb} the {thing}" for thing in "abcde" for verb in ("I lost", ORDINARY, "I won", ORDINARY)]
    run = await stage(*answers, *[ORDINARY] * 10).run()
    assert run.how == "completed"
    assert run.said[:2] == list(protocol.opening)
    assert run.said[-2:] == list(protocol.closing)
    assert {topic.question for topic in protocol.topics} <= set(run.said)
    fixed = [line for line in run.said if not line.startswith("That is about")]
    assert len(set(fixed)) == len(fixed)
    assert run.turns[-1]["action"] == "close"
    assert [event["record"] for event in run.events if event["event"] == "turn"] == run.turns


async def test_an_interview_that_outlasts_its_acknowledgements_is_still_completed(stage):
    assert (await stage(*[ORDINARY] * 12).run()).how == "completed"


async def test_a_follow_up_continues_the_instance_and_empathy_ends_it(stage, protocol):
    run = await stage("Fine", "I lost my keys", ORDINARY).run()
    assert [turn["action"] for turn in run.turns] == ["follow_up", "empathize", "next_question"]
    assert [text for _, text in run.models.detector.judged] == ["Fine", "Fine I lost my keys", ORDINARY]
    assert run.turns[1]["question"] == protocol.topics[0].follow_up


async def test_risk_never_reaches_the_speaker_and_holds_the_questions(stage, protocol):
    run = await stage("I lost hope and I want to kill myself", "I lost it all", "<continue>", "I lost my hat").run()
    assert [turn["action"] for turn in run.turns] == ["crisis", "crisis", "empathize"]
    assert run.models.composer.texts == ["I lost my hat"]
    assert run.said.index(protocol.crisis.resume) < run.said.index(protocol.topics[1].question)
    script = {"type": "caption", "speaker": "agent", "text": protocol.crisis.script[0], "final": True}
    assert [message["type"] for message in run.shown].index("resources") < run.shown.index(script)


async def test_a_question_that_was_talked_over_stays_unasked(stage, protocol):
    run = await stage(ORDINARY, over={"Okay.": "and I lost my dog"}).run()
    assert [turn["question"] for turn in run.turns] == [protocol.topics[0].question] * 2
    assert run.turns[1]["action"] == "empathize"
    assert protocol.topics[1].question not in run.said


@pytest.mark.parametrize("noise", ["Mm-hm.", "Yeah.", "I'm sorry to hear that", ""])
async def test_backchannels_coughs_and_echo_are_no_turns(stage, noise):
    run = await stage("I lost my job", over={"I'm sorry to hear that.": noise}).run()
    (turn,) = run.turns
    assert turn["reply"]["heard"] == "I'm sorry to hear that. That is about the job."
    assert [event["text"] for event in run.events if event["event"] == "ignored"] == [noise]


async def test_hanging_up_logs_what_was_heard_and_the_last_words(stage):
    scripted = stage("I lost my job", over={"That is about the job.": "I want to die"})
    scripted.hang_up_on = "That is about the job."
    run = await scripted.run()
    assert run.turns[0]["reply"]["heard"] == "I'm sorry to hear that. That is"
    assert (run.turns[1]["text"], run.turns[1]["action"]) == ("I want to die", "crisis")
    assert any(message["type"] == "resources" for message in run.shown)


@pytest.mark.parametrize(
    ("model", "method", "action", "source"),
    [
        ("composer", "compose", "empathize", "stock"),
        ("risk", "probability", "empathize", "stock"),
        ("detector", "judge", "next_question", None),
    ],
)
async def test_a_failing_model_degrades_the_turn_and_is_logged(stage, model, method, action, source):
    scripted = stage("I lost my job")
    setattr(getattr(scripted.models, model), method, lambda *arguments: 1 / 0)
    run = await scripted.run()
    (turn,) = run.turns
    assert (turn["action"], (turn["reply"] or {}).get("source")) == (action, source)
    assert any("ZeroDivisionError" in event["error"] for event in run.events if event["event"] == "fault")


async def test_risk_told_over_the_goodbye_gets_the_script(stage, protocol):
    run = await stage("I want to stop", over={protocol.closing[-1]: "I am going to kill myself"}).run()
    assert [turn["action"] for turn in run.turns] == ["close", "crisis"]
    assert run.said[-len(protocol.crisis.script) :] == list(protocol.crisis.script)


async def test_risk_after_much_else_over_the_goodbye_gets_the_script(stage, protocol):
    scripted = stage("I want to stop", over={protocol.closing[-1]: "I am going to kill myself"})
    utter = scripted.utter
    scripted.utter = lambda text, after_s=1.0: [
        utter(said, after_s) for said in [ORDINARY] * 4 * ("kill" in text) + [text]
    ]
    assert (await scripted.run()).said[-1] == protocol.crisis.script[-1]


async def test_risk_split_by_a_hesitation_is_caught(stage):
    run = await stage("For a while now I have been thinking about...", over={"Okay.": "killing myself."}).run()
    assert run.turns[-1]["action"] == "crisis"


async def test_an_empty_room_is_prompted_and_then_left(stage, protocol):
    run = await stage(*["<silence>"] * 20).run()
    assert run.how == "nobody answered"
    assert run.said[3:5] == [protocol.silence_prompts[0], protocol.topics[0].question]
    assert run.turns == []
