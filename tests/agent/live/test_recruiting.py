"""One address for a study, its queue, and one console for its servers."""

import asyncio
import csv
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from agent import Harken
from agent.commands.main import main
from agent.live.waiting import QUIET_S, SEAT_HELD_S, WaitingList
from agent.records.log import InterviewLog
from agent.study.plan import Study
from agent.study.recruiting import Recruit
from tests.agent.live.browser import await_turn, chromium, consent, end, inspect, press, type_answer, write_protocol
from tests.agent.live.lab import ORDINARY, lab_for_browsers, open_lab, until

PROLIFIC = "https://app.prolific.com/submissions/complete?cc="
SONA = "https://x.sona-systems.example/credit?survey_code="


def opened(out, conditions=("stock",), **options):
    Harken().create_study(out, 4, conditions)
    return Harken().open_study(out, **options)["address"].rpartition("/")[2]


async def ask(lab, type, **fields):
    visitor = await lab.visitor().open(type=type, **fields)
    await visitor.socket.wait_closed()
    await until(lambda: visitor.messages)
    return visitor.messages[-1]


async def join(lab, **fields):
    visitor = await lab.visitor().join(**fields)
    visitor.keys = await visitor.expect("began")
    visitor.name = lab.service.resumable(visitor.keys["resume"]).name
    await visitor.asked()
    return visitor


async def test_each_id_gets_one_interview_up_to_the_cap_and_its_own_way_back(tmp_path):
    out = tmp_path / "out"
    address = opened(out, cap=2, completion_code="DONE1", early_code="EARLY1")
    first, second, third = (f"{address}?STUDY_ID=9&PROLIFIC_PID={name}" for name in ("5f3a", "6b7c", "7d8e"))
    async with open_lab(out, {"interview.protocol": write_protocol(tmp_path, ["How are you?"])}) as lab:
        assert (await lab.get(f"/{first}"))[0] == 200
        for lacking in (address, f"{address}?PROLIFIC_PID={{{{%PROLIFIC_PID%}}}}"):
            assert "lacks your id" in (await ask(lab, "hello", link=lacking))["message"]
        visitor = await join(lab, link=first)
        assert (await ask(lab, "hello", link=f"{address}?prolific_pid=5f3a"))["code"] == "taken part"
        assert (await ask(lab, "return", link=first))["way"] is None
        await visitor.send("typed", text=ORDINARY)
        await visitor.expect("ended", how="completed")
        assert "DONE1" not in json.dumps(visitor.messages)
        await (await join(lab, link=second)).leave()
        assert (await ask(lab, "hello", link=third))["code"] == "full"
        assert (await ask(lab, "return", link=third))["code"] == "link"
        (sheet,) = Harken().export(out, format="participants")
        rows = csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines())
        assert [(row["participant"], row["external_id"]) for row in rows] == [("P001", "5f3a"), ("P002", "6b7c")]
        Harken().withdraw(out, "5f3a")
        assert (await ask(lab, "hello", link=first))["code"] == "taken part"
        ways = [(await ask(lab, "return", link=link))["way"]["url"] for link in (first, second)]
        assert ways == [f"{PROLIFIC}DONE1", f"{PROLIFIC}EARLY1"]
        assert Harken().open_study(out, cap=9)["address"].endswith(address)
        assert (await ask(lab, "hello", link=third))["type"] == "welcome"
    assert not any(b'"5f3a"' in path.read_bytes() for path in out.rglob("*.*"))


@pytest.mark.parametrize(
    ("options", "how", "code", "url"),
    [
        ({"completion_code": "DONE1"}, "nobody answered", "", ""),
        ({"id_parameter": "id", "return_url": SONA + "{id}"}, "completed", "", f"{SONA}a%2Fb"),
        ({"id_parameter": "id", "return_url": SONA + "{id}", "early_code": "E"}, "a fault", "E", ""),
        ({"id_parameter": "id", "early_url": SONA + "{id}"}, "a fault", "", f"{SONA}a%2Fb"),
    ],
)
def test_an_early_stop_never_gets_what_completion_earns(tmp_path, options, how, code, url):
    address = opened(tmp_path, **options)
    recruit = Recruit.at(Study(tmp_path), f"{address}?id=a%2Fb&PROLIFIC_PID=x")
    InterviewLog(tmp_path / "one", {"mode": "live", "participant": recruit.claim().participant}).close(how)
    assert (recruit.way_back()["code"], recruit.way_back()["url"]) == (code, url)


def test_a_rush_keeps_the_cap_the_blocks_and_one_interview_an_id(tmp_path):
    address = opened(tmp_path, ["none", "stock"], cap=8)
    recruits = [Recruit.at(Study(tmp_path), f"{address}?PROLIFIC_PID={number // 2}") for number in range(24)]
    with ThreadPoolExecutor(8) as threads:
        links = list(threads.map(Recruit.claim, recruits))
    assert Counter(link.condition for link in links if link) == {"none": 4, "stock": 4}
    assert len({recruit.external_id for recruit, link in zip(recruits, links, strict=True) if link}) == 8
    assert Recruit.at(Study(tmp_path), "join-wrong?PROLIFIC_PID=1") is None


@pytest.mark.parametrize(
    ("option", "message"),
    [("--return-url=javascript:x", "https://"), ("--return-url=https://a.example/{code}", "--completion-code")],
)
def test_a_wrong_way_back_is_named(tmp_path, capsys, option, message):
    Study.create(tmp_path, 1, ["s0"], None)
    assert main(["study", "open", str(tmp_path), option]) == 1
    assert message in capsys.readouterr().err


def test_the_queue_passes_over_a_silent_page_and_takes_no_seat_back():
    queue = WaitingList()
    assert [queue.ask(ticket, 0, 0) for ticket in "abc"] == [1, 2, 3]
    assert [queue.ask(ticket, 1, 1) for ticket in "cba"] == [3, 2, 0]
    assert [queue.ask(ticket, 1, QUIET_S) for ticket in "bc"] == [1, 2]
    assert [queue.ask(ticket, 1, QUIET_S + 2) for ticket in "cbac"] == [2, 0, 1, 2]


def test_a_page_that_never_starts_loses_its_seat():
    queue = WaitingList()
    turns = [[queue.ask(ticket, 1, now_s) for ticket in "ab"] for now_s in range(int(SEAT_HELD_S) + 9)]
    assert (turns[0], turns[int(SEAT_HELD_S)], turns[-1]) == ([0, 1], [0, 1], [1, 0])


async def test_a_freed_seat_goes_to_whoever_has_waited_longest(tmp_path):
    async with open_lab(tmp_path, {"server.max_interviews": 1}) as lab:
        seated = await join(lab)
        assert [(await ask(lab, "wait", ticket=ticket))["place"] for ticket in "ab"] == [1, 2]
        await seated.leave()
        assert [(await ask(lab, "wait", ticket=ticket))["place"] for ticket in "ab"] == [0, 1]
        for ticket in (None, "b"):
            await (await lab.visitor().join(ticket=ticket)).expect("error", code="busy")
        await join(lab, ticket="a")


async def test_one_console_sees_and_steers_every_server_on_the_folder(tmp_path):
    link = Study.create(tmp_path, 1, ["stock"], None).plan.links[0]
    async with (
        open_lab(tmp_path, {"study.require_console": True}) as here,
        open_lab(tmp_path, {"study.require_console": True}, alone=False) as there,
    ):
        operator = await here.operator()
        await until(lambda: not there.service.obstacle)
        visitor = await join(there, link=link.token)
        await visitor.send("typed", text="I want to kill myself")
        alerts = await operator.expect("alerts", lambda message: message["alerts"])
        assert [(alert["kind"], alert["participant"]) for alert in alerts["alerts"]] == [("crisis", "P001")]
        await operator.expect("status", hold=True)
        await operator.send("say", interview=visitor.name, text="I am here.")
        await visitor.expect("caption", text="I am here.")
        await operator.send("choose", interview=visitor.name, turn=9, label="none")
        await operator.expect("error", code="late")
        there.service.report_disk(OSError(28, "No space"))
        await until(lambda: len(here.service.dashboard.alerts) == 2)
        for number in list(here.service.dashboard.alerts):
            await operator.send("acknowledge", alert=number)
        await until(lambda: not there.service.dashboard.alerts)
        assert json.dumps(operator.messages).count('"event": "words"') == 1
        await asyncio.to_thread(Harken().withdraw, tmp_path, "P001")
        await operator.expect("forget", interview=visitor.name)


def test_in_a_browser_people_wait_by_turn_and_go_back_with_their_code(tmp_path):
    out, start = tmp_path / "out", "Start, and type my answers"
    address = opened(out, cap=2, completion_code="DONE1", early_code="EARLY1")
    overrides = {"server.max_interviews": 1, "interview.protocol": write_protocol(tmp_path, ["How are you?"])}
    with lab_for_browsers(out, overrides | {"interview.silence_s": 120}) as lab, chromium(lab, tmp_path) as open_page:
        first, second = (open_page(f"{address}?PROLIFIC_PID={name}") for name in "ab")
        for page in (first, second):
            consent(page)
        press(first, start)
        await_turn(first)
        press(second, start)
        expect(second.locator("#waiting-place")).to_have_text("You are next.")
        third = open_page(f"{address}?PROLIFIC_PID=c")
        expect(third.locator("#waiting-place")).to_contain_text("number 2")
        inspect(third, "waiting")

        type_answer(first, ORDINARY)
        expect(first.locator("#return")).to_have_attribute("href", f"{PROLIFIC}DONE1")
        inspect(first, "way-back")
        press(second, "Continue")
        press(second, start)
        await_turn(second)
        expect(third.locator("#notice-title")).to_have_text("This study is full")
        end(second)
        expect(second.locator("#completion-code")).to_have_text("EARLY1")

        third.goto(first.url)
        expect(third.locator("#notice-title")).to_have_text("You have already taken part")
        expect(third.locator("#completion-code")).to_have_text("DONE1")
