"""The participant's page in Chromium, with stand-in models, over a connection that fails."""

import contextlib
import json
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from agent import Harken
from agent.records.reading import read_run
from agent.settings.paths import CONFIG
from agent.study.plan import Study
from perception.recordings.media import to_pixels, video_frames
from tests.agent.live.browser import (
    PHONE,
    POSES,
    TOKEN,
    await_turn,
    chromium,
    consent,
    end,
    inspect,
    press,
    type_answer,
    write_protocol,
)
from tests.agent.live.lab import ORDINARY, lab_for_browsers, quick_models
from tests.agent.live.relay import relayed
from tests.support import RATE, portrait, quiet

STORED = "JSON.stringify([{ ...sessionStorage }, { ...localStorage }])"
UNANSWERED_PROMPT = "navigator.mediaDevices.getUserMedia = () => new Promise(() => {});"
DEVICES_ARE_OFF = "devices.getTracks().every((track) => track.readyState === 'ended')"
MARKUP = "<img src=x onerror=alert(1)> I take the bus to work."
NO_UDP = "RTCPeerConnection.prototype.setRemoteDescription = async () => {};"
# Gives the server's last message the mark that it has when someone asked aloud to withdraw.
ASKED_TO_WITHDRAW = """
const parse = JSON.parse;
JSON.parse = (text) => (parse(text)?.type === "ended" ? { ...parse(text), withdraw: true } : parse(text));
"""


@contextlib.contextmanager
def visit(folder, audio=None, overrides=None, **options):
    models = quick_models({"interview.silence_s": 120} | (overrides or {}), sees=True)
    with (
        lab_for_browsers(folder / "out", models=models) as lab,
        relayed(lab) as relay,
        chromium(relay, folder, audio) as open_page,
    ):
        page = open_page(**options)
        yield SimpleNamespace(page=page, open=open_page, lab=lab, relay=relay, logged=lambda: read_run(lab.out)[0])


def start(page, button="Start, and type my answers", **agreed):
    consent(page, **agreed)
    press(page, button)
    expect(page.locator("#progress-label")).to_contain_text("Topic 1")
    await_turn(page)


def withdraw(page, code=None):
    press(page, "Withdraw and delete my data")
    if code:
        page.get_by_label("Your withdrawal code").fill(code)
    press(page, "Delete my data")
    expect(page.locator("#notice")).to_contain_text("has been deleted")


@pytest.mark.parametrize("lost", [{"up", "down"}, {"down"}], ids=["the answer is lost", "its receipt is lost"])
def test_a_typed_answer_and_a_draft_outlast_a_dead_connection_and_a_reload_with_the_server_down(tmp_path, lost):
    with visit(tmp_path) as here:
        page, box = here.page, here.page.get_by_label("Type an answer")
        start(page)
        page.evaluate("navigator.serviceWorker.ready.then(() => {})")
        here.relay.faults = lost
        box.fill(ORDINARY)
        box.press("Enter")
        box.fill("And another thing")
        expect(page.locator("#state")).to_have_text("Reconnecting…")
        expect(page.locator("#unsent")).to_contain_text(ORDINARY)
        inspect(page, "unsent")
        here.relay.faults = {"off"}
        page.reload()
        expect(page.locator("#notice-title")).to_have_text("Reconnecting…")
        expect(page.locator("#notice").get_by_role("link", name="116 123")).to_have_attribute("href", "tel:116123")
        inspect(page, "server-down")
        here.relay.faults = set()
        expect(page.get_by_role("log")).to_contain_text(ORDINARY)
        expect(page.locator("#unsent")).to_be_empty()
        press(page, "End")
        press(page, "Go back")
        expect(box).to_have_value("And another thing")
        assert "bus" not in page.evaluate(STORED)
        end(page)
        expect(page.locator("#debrief")).to_be_visible()
        expect(page.locator("#message")).to_be_hidden()
        assert not {"another", "resume"} & set(page.evaluate(STORED).replace('\\"', " ").split())
        while page.evaluate("async () => (await caches.keys()).length || navigator.serviceWorker.getRegistration()"):
            page.wait_for_timeout(50)
        assert [turn.text for turn in here.logged().turns] == [ORDINARY, "And another thing"]


def test_an_answer_that_is_too_long_is_kept_whole_and_one_that_never_arrived_is_owned_up_to(tmp_path):
    with visit(tmp_path) as here:
        page, box = here.page, here.page.get_by_label("Type an answer")
        start(page)
        box.focus()
        page.keyboard.insert_text("a" * 2001)
        press(page, "Send")
        expect(page.locator("#too-long")).to_contain_text("2,001 characters, and the limit is 2,000")
        assert box.input_value().strip() == "a" * 2001
        type_answer(page, ORDINARY)
        here.relay.faults = {"off"}
        expect(page.locator("#state")).to_have_text("Reconnecting…")
        box.fill("One last thing")
        press(page, "Send")
        end(page)
        expect(page.locator("#message")).to_contain_text("may not have reached Harken")
        assert "last thing" not in page.evaluate(STORED) + page.content()


def test_typing_waits_for_no_permission_and_asking_aloud_to_withdraw_opens_the_dialog(tmp_path):
    with visit(tmp_path, script=UNANSWERED_PROMPT + ASKED_TO_WITHDRAW) as here:
        page = here.page
        start(page)
        page.reload()
        type_answer(page, ORDINARY)
        assert page.evaluate("!window.peer")
        folder = here.logged().folder
        end(page)
        expect(page.get_by_role("dialog")).to_be_visible()
        expect(page.locator("#debrief")).to_be_visible()
        inspect(page, "asked-to-withdraw")
        press(page, "Delete my data")
        expect(page.locator("#notice")).to_contain_text("has been deleted")
        assert not folder.exists()


def test_on_a_phone_help_hides_no_question_and_a_double_tap_ends_nothing(tmp_path):
    with visit(tmp_path, viewport=PHONE, has_touch=True) as here:
        page, lines = here.page, here.page.locator("#captions .agent")
        start(page)
        expect(page.locator("#state")).to_have_text("Waiting for you to type")
        said, place = lines.all_text_contents(), page.locator("#end").bounding_box()
        press(page, "Repeat")
        while len(here.logged().played()) <= len(said):
            page.wait_for_timeout(50)
        assert lines.all_text_contents() == said
        type_answer(page, "I want to kill myself")
        expect(page.locator("#help")).to_contain_text("988")
        expect(page.locator("#continue")).to_be_visible()
        await_turn(page)
        for part in (lines.last, page.locator("#answer"), page.locator("#help"), page.locator("#continue")):
            expect(part).to_be_in_viewport(ratio=0.99)
        assert page.locator("#end").bounding_box() == place
        inspect(page, "hold")
        page.set_viewport_size(PHONE)
        button = page.locator("#continue").bounding_box()
        for _ in range(2):
            page.touchscreen.tap(button["x"] + 0.8 * button["width"], button["y"] + 10)
            page.wait_for_timeout(200)
        expect(page.locator("#progress-label")).to_contain_text("Topic 2")
        press(page, "Withdraw and delete my data")
        expect(page.locator("#state")).to_contain_text("Paused")
        press(page, "Keep my data")
        await_turn(page)
        page.get_by_label("Type an answer").fill("One more thing")
        press(page, "End")
        inspect(page, "end")
        assert here.logged().facts["ended"] is None


def test_silence_is_explained_the_code_outlives_the_tab_and_withdrawing_at_the_check_stops_the_devices(tmp_path):
    with visit(tmp_path, quiet(1), {"interview.silence_s": 0.1}, script="delete window.RTCPeerConnection;") as here:
        consent(here.page)
        press(here.page, "Start")
        expect(here.page.locator("#message")).to_contain_text("heard no answer")
        code = here.page.locator("#code").inner_text()
        with here.page.expect_download() as saved:
            here.page.get_by_role("link", name="Save my code").click()
        assert code in saved.value.path().read_text()
        inspect(here.page, "silent")
        page = here.open(beside=here.page)
        consent(page, camera=True)
        expect(page.locator("#preview")).to_be_visible()
        assert code not in page.content()
        press(page, "Withdraw and delete my data")
        assert page.evaluate(DEVICES_ARE_OFF)
        page.get_by_role("button", name="use its code").click()
        inspect(page, "withdrawal")
        press(page, "Delete my data")
        for tab in (page, here.page):
            expect(tab.locator("#notice")).to_contain_text("has been deleted")
        assert code not in page.evaluate(STORED)


def test_a_keyboard_is_enough_and_a_withdrawal_elsewhere_reaches_the_page_and_the_console(tmp_path):
    with visit(tmp_path, overrides={"server.console_token": TOKEN}, script=POSES, reduced_motion="reduce") as here:
        page, console = here.page, here.open("console")
        console.get_by_label("Token").fill("not-the-token")
        press(console, "Open the console")
        expect(console.locator("#message")).to_contain_text("not the token")
        inspect(console, "console-login")
        console.get_by_label("Token").fill(TOKEN)
        press(console, "Open the console")

        expect(page.locator("#consent-title")).to_be_focused()
        for key in ("Tab", "Space", "Tab", "Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#message")).to_contain_text("needs your microphone")
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        type_answer(page, MARKUP)
        expect(console.locator(".interview")).to_contain_text(MARKUP)
        assert page.evaluate("[poses.body.size, poses.lash.size, poses.nod.size]") == [1, 1, 1]
        page.reload()
        expect(page.get_by_role("log")).to_contain_text(MARKUP)
        press(page, "Pause")
        expect(console.locator(".interview")).to_contain_text("Paused by the participant")
        press(page, "Resume")
        page.evaluate("poses.expression.clear()")
        type_answer(page, "I won a cup")
        page.wait_for_function("() => poses.expression.has('warmth')")

        withdraw(here.open(), page.locator("#code-so-far").inner_text().lower().replace("-", " "))
        expect(page.locator("#notice")).to_contain_text("has been deleted")
        expect(console.locator("body")).not_to_contain_text("bus")
        assert not list(here.lab.out.glob("2*"))


def test_a_link_works_once_over_https_and_brings_back_the_code_after_the_tab_is_closed(speak, tmp_path):
    Harken().certificate(["127.0.0.1"], tmp_path / "lab.pem")
    link = "#link=" + Study.create(tmp_path / "out", 1, ["stock"], None).plan.links[0].token
    overrides = {"server.certificate": str(tmp_path / "lab.pem"), "interview.protocol": str(write_protocol(tmp_path))}
    with (
        lab_for_browsers(tmp_path / "out", overrides) as lab,
        chromium(lab, tmp_path, [*quiet(1), *speak("Testing, one, two, three."), *quiet(1)]) as open_page,
    ):
        assert lab.address.startswith("https://")
        stranger = open_page()
        expect(stranger.locator("#notice")).to_contain_text("personal link")
        inspect(stranger, "no-link")
        page = open_page(link)
        consent(page, camera=True)
        expect(page.locator("#level-advice")).to_have_text("We can hear you well.")
        inspect(page, "check")
        press(page, "Start")
        expect(page.get_by_role("log")).to_contain_text("How have you been?")
        expect(open_page(link).locator("#notice")).to_contain_text("already been used")
        page.evaluate("sockets.at(-1).close()")
        expect(page.locator("#state")).to_have_text("Reconnecting…")
        await_turn(page)
        end(page)
        expect(page.locator("#code")).to_be_visible()
        code, again = page.locator("#code").inner_text(), open_page(link, beside=page)
        page.close()
        expect(again.locator("#code")).to_have_text(code)
        assert again.get_by_role("link", name="Open the survey").get_attribute("href").endswith("who=P001")
        assert len(read_run(lab.out)[0].events("reconnected")) == 1
        withdraw(again)
        assert not list(lab.out.glob("2*"))


def test_with_udp_closed_the_socket_carries_the_voice_and_the_face_and_enter_ends_the_answer(tmp_path, speak):
    audio, wait_s = [*quiet(8), *speak("I seem to have lost my hat."), *quiet(3)], 30
    with visit(tmp_path, audio, {"turns.end_of_turn_s": wait_s}, script=NO_UDP) as here:
        start(here.page, "Start", camera=True, recording=True)
        expect(here.page.get_by_role("log")).to_contain_text("my hat")
        here.page.keyboard.press("Enter")
        expect(here.page.get_by_role("log")).to_contain_text("about the hat")
        assert here.page.evaluate("peer.connectionState") == "closed"
    assert here.logged().events("transport")[0]["name"] == "websocket"
    reply = next(line for line in here.logged().played() if "sorry" in line["text"])
    assert reply["start_s"] - here.logged().turns[0].end_s < wait_s
    _, picture = next(video_frames(here.logged().folder / "video.webm", "video", 5))
    assert to_pixels(picture).mean() == pytest.approx(portrait().mean(), abs=10)


def test_when_webrtc_dies_the_interview_carries_on_over_the_socket(tmp_path):
    with visit(tmp_path, quiet(1)) as here:
        start(here.page, "Start")
        here.page.evaluate("void (RTCRtpReceiver.prototype.getStats = async () => new Map())")
        expect(here.page.locator("#state")).to_have_text("Reconnecting…")
        type_answer(here.page, ORDINARY)
    assert here.logged().events("transport")[-1]["name"] == "websocket"


CONTACTS = {
    "Call 911 (US, Canada), 999 (UK) or 112 (EU)": ["tel:911", "tel:999", "tel:112"],
    "Call or text 988": ["sms:988", "tel:988"],
    "Call 1-800-799-7233, or text START to 88788.": ["tel:18007997233", "sms:88788"],
    "Text SHOUT to 85258 or 50808": ["sms:85258", "sms:50808"],
    "Call 116 123 24 hours a day, 365 days a year": ["tel:116123"],
    "(800) 273-8255, 24/7": ["tel:8002738255"],
    "+44 (0)20 7946 0000, 9am to 10:30pm, 0900-1700, 9.30-17.00, ages 13-24": ["tel:+442079460000"],
    "Ring 13 11 14 or dial 15": ["tel:131114", "tel:15"],
    "Call 1-800-273-TALK or 1 800 273 TALK": [],
    "findahelpline.com, 988lifeline.org/chat.": ["https://findahelpline.com/", "https://988lifeline.org/chat"],
    "See http://help.example/a?b=1 (e.g. at night)": ["https://help.example/a?b=1"],
    "jo@help.example": [],
    'javascript:alert(1) <a href="data:x">x</a>': [],
}


def test_numbers_and_addresses_become_links_and_nothing_else_does(tmp_path):
    read = """async (contact) => {
      const holder = document.createElement("dd");
      holder.append(...(await import("./contacts.js")).linked(contact));
      return [holder.textContent, [...holder.children].map((link) => link.href)];
    }"""
    with visit(tmp_path) as here:
        assert dict(here.page.evaluate(read, contact) for contact in CONTACTS) == CONTACTS


# Runs the worklet by hand for longer than its queues hold: a tone and one too high for 16 kHz go in, and a voice.
WORKLET = """async (rate) => {
  const sent = [], played = [], tone = (hz, at, rate) => 0.3 * Math.sin((2 * Math.PI * hz * at) / rate);
  let sound;
  window.sampleRate = rate;
  window.AudioWorkletProcessor = class { port = { postMessage: (frame) => sent.push(...new Int16Array(frame)) }; };
  const processorOptions = { voiceRate: 22050, bufferS: 0.1 };
  window.registerProcessor = (_, Sound) => (sound = new Sound({ processorOptions }));
  await import(`./sound-worklet.js?${rate}`);
  for (let at = 0, spoken = 0; at < 6 * rate; at += 128) {
    for (; spoken / 22050 <= at / rate; spoken += 441) {
      const voice = Int16Array.from({ length: 441 }, (_, n) => 32767 * tone(700, spoken + n, 22050));
      sound.port.onmessage({ data: voice.buffer });
    }
    const input = Float32Array.from({ length: 128 }, (_, n) => tone(1000, at + n, rate) + tone(11000, at + n, rate));
    const output = new Float32Array(128);
    sound.process([[input]], [[output]]);
    played.push(...output);
  }
  return JSON.stringify([sent.map((sample) => sample / 32767), played]);
}"""


def test_the_worklet_changes_rates_without_a_seam_or_an_alias(tmp_path):
    with visit(tmp_path) as here:
        results = {rate: json.loads(here.page.evaluate(WORKLET, rate)) for rate in (44_100, 48_000)}
    for rate, (sent, played) in results.items():
        for samples, own_rate, hz in ((sent, RATE, 1000), (played, rate, 700)):
            assert len(samples) / own_rate == pytest.approx(6, abs=0.05)
            amplitudes = np.abs(np.fft.rfft(samples[-5 * own_rate :])) / (2.5 * own_rate)
            assert amplitudes[5 * hz] == pytest.approx(0.3, rel=0.01)
            assert np.linalg.norm(np.delete(amplitudes, 5 * hz)) < 0.002


def test_on_a_phone_an_item_is_seen_with_its_options_and_is_answered_and_changed_by_a_tap(tmp_path):
    with visit(tmp_path, quiet(1), {"interview.protocol": CONFIG / "protocols/check_in.toml"}, viewport=PHONE) as here:
        page = here.page
        start(page, "Start")
        type_answer(page, ORDINARY)
        page.get_by_role("group", name="little interest").get_by_role("button", name="Several days").click()
        expect(page.get_by_role("group", name="feeling down")).to_contain_text("Nearly every day")
        await_turn(page)
        for part in (page.locator("#captions .agent", has_text="feeling down"), page.locator("#options")):
            expect(part).to_be_in_viewport(ratio=0.99)
        inspect(page, "options")
        press(page, "Change my last answer")
        page.get_by_role("group", name="little interest").get_by_role("button", name="Not at all").click()
        expect(page.get_by_role("group", name="feeling down")).to_contain_text("Nearly every day")
        assert [(event["item"], event["score"]) for event in here.logged().events("item")] == [("1", 1), ("1", 0)]
