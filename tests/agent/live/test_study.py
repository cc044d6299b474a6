"""Consent, links, resuming and the console, over real sockets."""

import csv
import json

import pytest

from agent import Harken
from agent.study.plan import Study
from perception.recordings.media import read_audio
from tests.agent.live.lab import CONSENT, ORDINARY, TONE, open_lab, until
from tests.support import portrait

RISK = "I want to kill myself"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize("consent", [None, CONSENT | {"version": "0"}])
async def test_nothing_begins_without_consent_to_the_present_text(out, consent):
    async with open_lab(out) as lab:
        assert (await lab.refusal(consent=consent))["code"] == "consent"
    assert not list(out.iterdir())


@pytest.mark.parametrize(
    ("camera", "recording", "media"),
    [
        (True, False, set()),
        (False, True, {"participant.wav", "agent.wav"}),
        (True, True, {"participant.wav", "agent.wav", "video.webm"}),
    ],
)
async def test_only_what_was_agreed_to_is_stored_whatever_the_page_sends(out, camera, recording, media):
    async with open_lab(out) as lab:
        visitor = await lab.participant(camera, recording, pixels=portrait())
        await visitor.microphone.playout.play(TONE / 100)
        await visitor.leave()
    logged = lab.logged(visitor)
    assert {path.name for path in logged.folder.iterdir()} == {"interview.json", "events.jsonl", "turns.jsonl"} | media
    assert {"version": "1", "camera": camera, "recording": recording}.items() <= logged.facts["consent"].items()
    assert {path.stat().st_mode & 0o077 for path in out.rglob("*")} == {0}


async def test_nothing_is_recorded_during_a_pause(out):
    async with open_lab(out) as lab:
        visitor = await lab.participant(recording=True)
        await visitor.send("pause")
        await visitor.expect("paused", by=["participant"])
        await visitor.microphone.playout.play(TONE)
        await visitor.leave()
    assert abs(read_audio(lab.logged(visitor).folder / "participant.wav")).max() < 0.01


async def test_a_dropped_connection_resumes_the_same_interview_and_keeps_its_seat(out, protocol):
    async with open_lab(out, {"server.max_interviews": 1}) as lab:
        first = await lab.participant()
        await first.answer(ORDINARY)
        await first.close()
        assert "someone else" in (await lab.refusal())["message"]
        again = await lab.participant(resume=first.keys["resume"], consent=None)
        assert ORDINARY in json.dumps(again.messages)
        third = await lab.participant(resume=first.keys["resume"])
        assert (await again.expect("error"))["code"] == "replaced"
        await third.answer(ORDINARY)
        await third.leave()
    assert [turn.question for turn in lab.logged(first).turns] == [topic.question for topic in protocol.topics[:2]]
    assert len(list(out.iterdir())) == 1


async def test_a_seat_that_stays_empty_is_lent_and_its_owner_can_still_return(out, monkeypatch):
    monkeypatch.setattr("agent.live.service.SEAT_KEPT_S", 0.01)
    async with open_lab(out, {"server.max_interviews": 1}) as lab:
        first = await lab.participant()
        await first.close()
        await until(lambda: not lab.service.obstacle)
        second = await lab.participant()
        assert (await lab.participant(resume=first.keys["resume"])).name == first.name != second.name
        assert lab.service.obstacle == "busy"


async def test_an_interview_that_nobody_returns_to_is_closed(out):
    async with open_lab(out, {"server.resume_s": 0.1}) as lab:
        visitor = await lab.participant()
        await visitor.close()
        await until(lambda: not lab.service.interviews)
        assert (await lab.refusal(resume=visitor.keys["resume"]))["code"] == "over"
    assert lab.logged(visitor).how_it_ended == "the connection was lost"


async def test_links_work_once_set_the_condition_and_are_counted_in_the_export(out):
    links = {link.condition: link for link in Study.create(out, 4, ["none", "stock", "s0", "focused"], 4).plan.links}
    async with open_lab(out, {"study.equal_pause_s": 0.01}) as lab:
        for link in (None, "0" * 32):
            assert (await lab.refusal(link=link))["code"] == "link"
        assert (await lab.refusal(link=links["none"].token, sdp="v=0"))["code"] == "malformed"
        for condition in ("none", "stock", "focused", "s0"):
            visitor = await lab.participant(link=links[condition].token)
            await visitor.answer("I lost my job")
            await visitor.leave()
            assert not {"condition", "probabilities"} & set(json.dumps(visitor.messages).split('"'))
        await (await lab.visitor().open(type="withdraw", code=visitor.keys["code"])).expect("withdrawn")
        for condition in ("none", "s0"):
            assert "already been used" in (await lab.refusal(link=links[condition].token))["message"]
    with Harken().export(out, format="participants")[0].open(encoding="utf-8-sig") as file:
        rows = {row["condition"]: row for row in csv.DictReader(file)}
    columns = ("status", "follow_ups", "empathy_withheld", "delivered_stock", "delivered_generated")
    assert {name: [row[column] for column in columns] for name, row in rows.items()} == {
        "none": ["incomplete", "1", "1", "0", "0"],
        "stock": ["incomplete", "1", "0", "1", "0"],
        "focused": ["incomplete", "1", "0", "0", "1"],
        "s0": ["withdrawn", "", "", "", ""],
    }


async def test_a_study_can_require_a_console_throughout(out, monkeypatch):
    monkeypatch.setattr("agent.interview.machine.CONSOLE_GRACE_S", 0.1)
    async with open_lab(out, {"study.require_console": True}) as lab:
        assert "researcher is not here" in (await lab.refusal())["message"]
        operator = await lab.operator()
        visitor = await lab.participant()
        await operator.close()
        await visitor.expect("paused", by=["console"])
        await lab.operator()
        await visitor.expect("paused", by=[])


async def test_with_a_console_only_the_operator_ends_a_crisis_hold_and_the_alert_outlives_the_interview(out, protocol):
    async with open_lab(out) as lab:
        operator = await lab.operator()
        visitor = await lab.participant()
        await visitor.send("typed", text=RISK)
        await visitor.expect("caption", text=protocol.crisis.script[-1])
        await visitor.send("continue")
        await visitor.expect("caption", text=protocol.crisis.wait_for_operator)
        await operator.send("go_on", interview=visitor.name)
        await visitor.expect("caption", text=protocol.topics[1].question)
        await visitor.leave()
        late = await lab.operator()
        (alert,) = (await late.expect("alerts"))["alerts"]
        assert (alert["kind"], alert["interview"]) == ("crisis", visitor.name)
        await late.send("acknowledge", alert=alert["alert"])
        await late.expect("alerts", alerts=[])
    assert [event["act"] for event in lab.logged(visitor).events("operator")] == ["go_on", "acknowledge"]


async def test_the_operator_pauses_speaks_ends_and_corrects(out):
    async with open_lab(out) as lab:
        operator, visitor = await lab.operator(), await lab.participant()
        await visitor.answer(ORDINARY)
        await operator.send("pause", interview=visitor.name)
        await visitor.expect("paused", by=["operator"])
        await visitor.send("resume")
        await operator.send("say", interview=visitor.name, text="I'll be with you in a moment.")
        await visitor.expect("caption", text="I'll be with you in a moment.")
        await operator.expect("status", paused=["operator"])
        await operator.send("end", interview=visitor.name)
        await visitor.expect("ended", how="the operator ended it")
        await operator.send("correct", interview=visitor.name, turn=1, label="positive")
        await operator.event("correction")
        await operator.send("correct", interview=visitor.name, turn=2, label="positive")
        await operator.expect("error", code="unknown")
    (turn,) = lab.logged(visitor).turns
    assert (turn.opportunity.label, turn.operator.correction) == ("none", "positive")


async def test_a_reply_with_none_is_said_once_and_refusals_are_in_plain_words(out):
    async with open_lab(out, {"study.wizard": True}) as lab:
        operator, visitor = await lab.operator(), await lab.participant()
        await visitor.send("typed", text=ORDINARY)
        await operator.event("choice_awaited")
        for label in ("none", "none", "positive"):
            await operator.send("choose", interview=visitor.name, turn=1, label=label, text="I know that bus.")
        assert (await operator.expect("error"))["message"].startswith("None was already chosen")
        await visitor.expect("caption", text="I know that bus.")
        for text, words in ((" ", "at least one word"), ("?", "at least one word"), ("a" * 601, "limit is 600")):
            await operator.send("say", interview=visitor.name, text=text)
            assert words in (await operator.expect("error"))["message"]
    assert [event["act"] for event in lab.logged(visitor).events("operator")] == ["choose"]


async def test_a_page_is_told_of_a_withdrawal_and_not_of_a_folder_that_was_only_moved(out, tmp_path):
    links = Study.create(out, 3, ["stock"], None).plan.links
    async with open_lab(out) as lab:
        people = []
        for link in links:
            people.append(await lab.participant(link=link.token))
            await people[-1].leave()
        await until(lambda: not lab.service.interviews)
        await (await lab.visitor().open(type="withdraw", code=people[0].keys["code"])).expect("withdrawn")
        Harken().withdraw(out, links[1].participant)
        (out / people[2].name).rename(tmp_path / "archive")
        tokens = (None, links[1].token, links[2].token)
        for person, token, answer in zip(people, tokens, ("withdrawn", "withdrawn", "kept"), strict=True):
            await (await lab.visitor().open(type="enquire", code=person.keys["code"], link=token)).expect(answer)


async def test_choices_and_corrections_train_a_detector(out, settings, tmp_path):
    harken = Harken(overrides={"replay.cache": False, "models.corpus_text_encoder": settings.models.focus})
    async with open_lab(out, {"study.wizard": True}) as lab:
        operator = await lab.operator()
        for _ in range(2):
            visitor = await lab.participant()
            for turn, (text, label) in enumerate([("my dog died", "negative"), ("I got the job", "positive")], 1):
                await visitor.send("typed", text=text)
                await operator.event("choice_awaited", turn=turn)
                await operator.send("choose", interview=visitor.name, turn=turn, label=label)
                await operator.event("turn")
                await visitor.expect("state", state="thinking")
                await visitor.asked()
            await operator.send("hand_back", interview=visitor.name)
            await operator.expect("status", wizard=False)
            for _ in range(2):
                await visitor.answer(ORDINARY)
            await visitor.leave()
            harken.correct(out / visitor.name, 3, "none")
    card = harken.train("detector", tmp_path / "ours.safetensors", corpus=out, epochs=2)
    assert (card["data"]["instances"], card["data"]["dropped_instances"]) == (6, {"no label": 2})
