"""The participant's page in Chromium, with stand-in models, over a connection that fails."""

import asyncio
import contextlib
import json
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from agent.live.workers import cancel
from agent.records.reading import read_run
from agent.settings.paths import CONFIG
from perception.recordings.media import to_pixels, video_frames
from tests.agent.live.browser import chromium, consent, inspect, press, type_answer
from tests.agent.live.lab import ORDINARY, lab_for_browsers, quick_models
from tests.support import RATE, portrait, quiet

STORED = "JSON.stringify([{ ...sessionStorage }, { ...localStorage }])"
UNANSWERED_PROMPT = "navigator.mediaDevices.getUserMedia = () => new Promise(() => {});"
NO_UDP = "RTCPeerConnection.prototype.setRemoteDescription = async () => {};"
# Gives the server's last message the mark that it has when someone asked aloud to withdraw.
ASKED_TO_WITHDRAW = """
const parse = JSON.parse;
JSON.parse = (text) => (parse(text)?.type === "ended" ? { ...parse(text), withdraw: true } : parse(text));
"""


class Relay:
    """Stands between the page and the lab. It can lose what goes `up` or `down` without a word, or be `off`."""

    def __init__(self, lab):
        self.faults, self._port, self._tasks = set(), int(lab.address.split(":")[2].strip("/")), set()

    async def open(self):
        self._server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.address = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/"

    async def close(self):
        self._server.close()
        await cancel(*self._tasks)

    async def _connect(self, page_reader, page_writer):
        self._tasks.add(asyncio.current_task())
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        await asyncio.gather(self._pass(page_reader, writer, "up"), self._pass(reader, page_writer, "down"))

    async def _pass(self, reader, writer, way):
        dead = False
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while "off" not in self.faults and (data := await reader.read(2**16)):
                if not (dead := dead or way in self.faults):
                    writer.write(data)


@contextlib.contextmanager
def visit(folder, audio=None, overrides=None, **options):
    with lab_for_browsers(folder / "out", models=quick_models({"interview.silence_s": 120} | (overrides or {}), sees=True)) as lab:
        relay = Relay(lab)
        asyncio.run_coroutine_threadsafe(relay.open(), lab.loop).result()
        try:
            with chromium(relay, folder, audio) as open_page:
                yield SimpleNamespace(page=open_page(**options), relay=relay, logged=lambda: read_run(lab.out)[0])
        finally:
            asyncio.run_coroutine_threadsafe(relay.close(), lab.loop).result()


def start(page, button="Start, and type my answers", **agreed):
    consent(page, **agreed)
    press(page, button)
    expect(page.locator("#progress-label")).to_contain_text("Topic 1")
    expect(page.locator("#state")).to_have_text("Listening")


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
        expect(box).to_have_value("And another thing")
        assert "bus" not in page.evaluate(STORED)
        press(page, "End")
        expect(page.locator("#debrief")).to_be_visible()
        expect(page.locator("#message")).to_be_hidden()
        assert not {"another", "resume"} & set(page.evaluate(STORED).replace('\\"', " ").split())
        while page.evaluate("async () => (await caches.keys()).length || navigator.serviceWorker.getRegistration()"):
            page.wait_for_timeout(50)
        assert [turn.text for turn in here.logged().turns] == [ORDINARY]


def test_an_answer_that_the_server_cannot_take_comes_back_and_one_that_never_arrived_is_owned_up_to(tmp_path):
    with visit(tmp_path) as here:
        page, box = here.page, here.page.get_by_label("Type an answer")
        start(page)
        box.evaluate("(box) => (box.value = 'a'.repeat(2001))")
        press(page, "Send")
        expect(page.locator("#message")).to_contain_text("not understood")
        assert box.input_value().strip() == "a" * 2001
        type_answer(page, ORDINARY)
        here.relay.faults = {"off"}
        expect(page.locator("#state")).to_have_text("Reconnecting…")
        box.fill("One last thing")
        press(page, "Send")
        press(page, "End")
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
        press(page, "End")
        expect(page.get_by_role("dialog")).to_be_visible()
        expect(page.locator("#debrief")).to_be_visible()
        inspect(page, "asked-to-withdraw")
        press(page, "Delete my data")
        expect(page.locator("#notice")).to_contain_text("has been deleted")
        assert not folder.exists()


def test_with_udp_closed_the_socket_carries_the_voice_and_the_face(tmp_path, speak):
    with visit(tmp_path, [*quiet(8), *speak("I seem to have lost my hat."), *quiet(3)], script=NO_UDP) as here:
        start(here.page, "Start", camera=True, recording=True)
        expect(here.page.get_by_role("log")).to_contain_text("sorry")
        assert here.page.evaluate("peer.connectionState") == "closed"
    assert here.logged().events("transport")[0]["name"] == "websocket"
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


def test_an_item_is_answered_and_changed_by_a_tap(tmp_path):
    with visit(tmp_path, overrides={"interview.protocol": CONFIG / "protocols/check_in.toml"}) as here:
        page = here.page
        start(page)
        type_answer(page, ORDINARY)
        page.get_by_role("group", name="little interest").get_by_role("button", name="Several days").click()
        expect(page.get_by_role("group", name="feeling down")).to_contain_text("Nearly every day")
        inspect(page, "options")
        press(page, "Change my last answer")
        page.get_by_role("group", name="little interest").get_by_role("button", name="Not at all").click()
        expect(page.get_by_role("group", name="feeling down")).to_contain_text("Nearly every day")
        assert [(event["item"], event["score"]) for event in here.logged().events("item")] == [("1", 1), ("1", 0)]
