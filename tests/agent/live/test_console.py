"""The console in Chromium, with stand-in models and three interviews at once."""

import contextlib
from types import SimpleNamespace

from playwright.sync_api import expect

from agent.study.plan import Study
from tests.agent.live.browser import ALARM, PHONE, chromium, inspect, press
from tests.agent.live.lab import ORDINARY, lab_for_browsers
from tests.agent.live.relay import relayed

RISK = "I want to kill myself"
LOSS = "<img src=x onerror=alert(1)> I lost my job"


@contextlib.contextmanager
def three_interviews(folder, **overrides):
    links = iter(Study.create(folder / "out", 4, ["focused"], None).plan.links)
    overrides |= {"server.max_interviews": 3, "interview.silence_s": 120}
    with (
        lab_for_browsers(folder / "out", overrides) as lab,
        relayed(lab) as relay,
        chromium(relay, folder) as open_page,
    ):

        def arrive():
            visitor = lab.run(lab.visitor().join(link=next(links).token))
            lab.run(visitor.asked())
            return visitor

        console = open_page(f"console#token={lab.service.console_token}", ALARM)
        expect(console.locator("#empty")).to_contain_text("No interview is running")
        people = [arrive() for _ in range(3)]
        expect(console.locator(".row")).to_have_count(3)
        yield SimpleNamespace(console=console, people=people, run=lab.run, relay=relay, arrive=arrive)


def row(console, who):
    return console.locator(".row", has_text=who)


def test_a_crisis_moves_no_control_is_one_click_away_and_can_be_silenced_with_the_server_down(tmp_path):
    with three_interviews(tmp_path) as here:
        console, (first, _, third) = here.console, here.people
        row(console, "P002").click()
        line = console.get_by_label("A line for Harken to say to P002")
        steady = [console.get_by_role("button", name="End P002"), line, row(console, "P001"), row(console, "P002")]
        places = [control.bounding_box() for control in steady]
        here.run(first.send("typed", text=RISK))
        here.run(third.leave())
        expect(row(console, "P003")).to_contain_text("Ended")
        here.arrive()
        expect(console.locator("#places strong")).to_have_text(["P001", "P002", "P004"])
        expect(row(console, "P001")).to_have_attribute("data-tone", "urgent")
        assert [control.bounding_box() for control in steady] == places
        inspect(console, "console-crisis-elsewhere")

        line.fill("a" * 601)
        line.press("Enter")
        expect(console.locator("#message")).to_have_text("That is too long. The limit is 600 characters.")
        expect(line).to_have_value("a" * 601)
        here.relay.faults = {"off"}
        expect(row(console, "P002")).to_contain_text("Not connected")
        line.fill("Are you still there?")
        line.press("Enter")
        assert console.evaluate("sounding") > 0
        inspect(console, "console-down")
        console.get_by_role("button", name="Silence").first.click()
        assert console.evaluate("sounding") == 0
        here.relay.faults = set()
        expect(console.locator("#connection")).to_contain_text("Connected")
        expect(line).to_have_value("Are you still there?")
        press(console, "Say to P002")
        expect(line).to_have_value("")
        assert console.evaluate("sounding") > 0

        press(console, "Show P001")
        press(console, "Acknowledge P001")
        here.run(first.send("continue"))
        expect(row(console, "P001")).to_contain_text("Asks to continue")
        press(console, "Pause P001")
        inspect(console, "console-hold")
        press(console, "Resume the questions for P001")
        expect(console.locator(".holding:visible")).to_contain_text("will resume after the pause")
        press(console, "Keep P001 on hold")
        expect(console.locator(".holding:visible")).to_contain_text("has asked to continue")
        press(console, "End P001")
        press(console, "End it for P001")
        here.run(first.expect("ended", how="the operator ended it"))


def test_a_second_choice_is_marked_and_a_wizards_own_words_are_never_lost(tmp_path):
    with three_interviews(tmp_path, **{"study.wizard": True, "study.wizard_wait_s": 3}) as here:
        console, (first, second, _) = here.console, here.people
        reply, card = console.get_by_label("Your own reply to P001"), console.locator(".interview:visible")
        console.set_viewport_size(PHONE)
        here.run(first.send("typed", text=LOSS))
        reply.press_sequentially("That is very hard.", delay=200)  # For longer than the wait.
        here.run(second.send("typed", text="I won a cup"))
        reply.press("Enter")
        expect(row(console, "P002")).to_contain_text("Choose")
        press(console, "Show P002")
        console.get_by_role("button", name="Positive for P002").dblclick()
        here.run(first.expect("caption", text="That is very hard."))
        expect(card).to_contain_text("you chose positive")
        expect(card.locator("mark").first).to_be_visible()
        expect(console.locator("#message")).to_be_hidden()
        card.get_by_role("group", name="turn 1 for P002").get_by_role("button", name="none").click()
        expect(card.locator('.turn [aria-pressed="true"]')).to_have_text("none")

        row(console, "P001").click()
        expect(card).to_contain_text(LOSS)
        here.run(first.asked())
        here.run(first.send("typed", text=ORDINARY))
        reply.fill("Which b")
        expect(card).to_contain_text("the model decided")
        console.keyboard.type("us?")
        expect(console.get_by_label("A line for Harken to say to P001")).to_have_value("Which bus?")
        here.run(first.send("typed", text=ORDINARY))
        expect(reply).to_be_visible()
        inspect(console, "console-choice")
