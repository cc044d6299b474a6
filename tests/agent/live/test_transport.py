"""The two transports, the choice between them, and typed answers that arrive once."""

import asyncio
import contextlib
import io
import wave

import aioice.ice
import numpy as np
import pytest
from aiortc import RTCConfiguration, RTCPeerConnection
from PIL import Image
from websockets.exceptions import ConnectionClosed

from agent.live import peer
from agent.live.channel import MEDIA_BURST
from agent.live.endpoint import Endpoint
from agent.live.playout import IDLE_S, Playout
from agent.live.socket_transport import AUDIO, AUDIO_SAMPLES, PICTURE
from agent.settings.schema import load_settings
from agent.study.plan import Study
from tests.agent.live.lab import CONSENT, ORDINARY, TONE, open_lab, quick_models
from tests.support import RATE, portrait, quiet


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()


def jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG")
    return PICTURE + file.getvalue()


def transports(lab):
    (interview,) = lab.service.interviews.values()
    return [event["name"] for event in lab.logged(interview).events("transport")]


async def unreachable_offer():
    """Of a browser whose packets never arrive."""
    connection = RTCPeerConnection(RTCConfiguration([]))
    connection.addTransceiver("audio")
    await connection.setLocalDescription()
    await connection.close()
    return connection.localDescription.sdp


async def test_the_socket_carries_a_spoken_turn_with_its_face_and_the_whole_voice(tmp_path, speak):
    sound = np.concatenate([speak("I seem to have lost my hat."), quiet(0.1)])
    async with open_lab(tmp_path / "out", models=quick_models(sees=True)) as lab:
        visitor = await lab.visitor().join(consent=CONSENT | {"camera": True, "recording": True})
        await visitor.asked()
        assert visitor.voice == pcm(TONE[:1600]) * len(visitor.said)
        for start in range(0, len(sound) - AUDIO_SAMPLES, AUDIO_SAMPLES):
            await visitor.socket.send(AUDIO + pcm(sound[start : start + AUDIO_SAMPLES]))
            if start % (5 * AUDIO_SAMPLES) == 0:
                await visitor.socket.send(jpeg(portrait()))
            await asyncio.sleep(AUDIO_SAMPLES / RATE)
        await visitor.asked()
        assert transports(lab) == ["websocket"]
        (interview,) = lab.service.interviews.values()
    (turn,) = lab.logged(interview).turns
    assert (turn.text, turn.modalities.audio, turn.modalities.face) == ("I lost my hat.", True, True)
    with wave.open(str(lab.out / interview.name / "participant.wav")) as file:
        assert np.frombuffer(file.readframes(-1), "<i2").max() / 32767 == pytest.approx(sound.max(), abs=0.001)


async def test_a_connection_holds_no_seat_and_spends_no_link_until_it_is_complete(tmp_path):
    first, second = Study.create(tmp_path / "out", 2, ["stock"], None).plan.links
    async with open_lab(tmp_path / "out", {"server.max_interviews": 1}) as lab:
        stuck = await lab.visitor().join(sdp=await unreachable_offer(), link=first.token)
        await stuck.expect("answer")
        seated = await lab.participant(link=second.token)
        await stuck.send("fall_back")
        assert "someone else" in (await stuck.expect("error"))["message"]
        await seated.leave()
        await (await lab.participant(link=first.token)).leave()


async def test_falling_back_loses_no_opening_word_and_the_log_names_each_transport(tmp_path, protocol):
    async with open_lab(tmp_path / "out") as lab:
        visitor = await lab.visitor().join(sdp=await unreachable_offer())
        await visitor.expect("answer")
        await visitor.send("fall_back")
        keys = await visitor.expect("began")
        await visitor.asked()
        assert visitor.said[0] == protocol.opening[0]
        assert visitor.voice == pcm(TONE[:1600]) * len(visitor.said)
        again = await lab.participant(resume=keys["resume"])
        await again.send("fall_back")
        await again.answer(ORDINARY)
        assert "error" not in [message["type"] for message in again.messages]
        assert transports(lab) == ["websocket", "webrtc"]


async def test_a_typed_answer_is_taken_once_and_confirmed_each_time(tmp_path):
    async with open_lab(tmp_path / "out") as lab:
        visitor = await lab.participant()
        await visitor.send("typed", id="a", text=ORDINARY)
        await visitor.expect("received", id="a")
        again = await lab.visitor().join(resume=visitor.keys["resume"])
        for id in ("a", "b", "b"):
            await again.send("typed", id=id, text=ORDINARY)
            await again.expect("received", id=id)
        await again.leave()
    logged = lab.logged(visitor)
    assert ([event["id"] for event in logged.events("words")], len(logged.turns)) == (["a", "b"], 2)


async def test_bad_sound_and_pictures_get_an_error_and_a_flood_loses_only_its_connection(tmp_path):
    async with open_lab(tmp_path / "out") as lab:
        visitor = await lab.visitor().join(consent=CONSENT | {"camera": True})
        keys = await visitor.expect("began")
        for raw in (b"", b"\x09", AUDIO + bytes(3), PICTURE, PICTURE + b"GIF89a", jpeg(portrait())[:30]):
            await visitor.socket.send(raw)
            await visitor.expect("error", code="malformed")
        await visitor.socket.send(jpeg(np.zeros((1200, 2000, 3), np.uint8)))
        await visitor.expect("error", code="picture")
        with contextlib.suppress(ConnectionClosed):
            for _ in range(3 * MEDIA_BURST):
                await visitor.socket.send(AUDIO + bytes(2 * AUDIO_SAMPLES))
        await visitor.expect("error", code="too fast")
        await (await lab.participant(resume=keys["resume"])).answer(ORDINARY)
        assert not lab.service.dashboard.alerts


async def test_a_server_that_is_stopping_does_not_call_an_interview_over(tmp_path):
    async with open_lab(tmp_path / "out") as lab:
        lab.service.stopping.set()
        for type in ("hello", "offer"):
            await (await lab.visitor().open(type=type, resume="a key")).expect("error", code="later")


@pytest.mark.parametrize("frames_taken", [0, 25])
async def test_a_line_ends_on_time_when_nothing_draws_on_it_and_counts_only_what_was_taken(monkeypatch, frames_taken):
    playout, waits_s = Playout(RATE), []

    async def time_out(waiting, seconds):
        waiting.close()
        if not waits_s:
            for _ in range(frames_taken):
                playout.next_frame()
        waits_s.append(seconds)
        raise TimeoutError

    monkeypatch.setattr(asyncio, "wait_for", time_out)
    await playout.play(TONE)
    assert 1 <= sum(waits_s) <= 1 + IDLE_S
    assert (playout.played_share, len(playout.next_frame())) == (frames_taken / 50, 0)


@pytest.mark.parametrize(
    ("overrides", "offered"),
    [({}, ["192.0.2.7", "127.0.0.1"]), ({"server.media_address": "127.0.0.1"}, ["127.0.0.1"])],
)
def test_a_local_server_offers_the_machines_own_address(monkeypatch, tmp_path, overrides, offered):
    monkeypatch.setattr(peer, "_machine_addresses", lambda *kinds: ["192.0.2.7"])
    monkeypatch.setattr(aioice.ice, "get_host_addresses", None)
    endpoint = Endpoint.check("127.0.0.1", load_settings(None, overrides).server, tmp_path)
    peer.offer_only(endpoint.media_address, loopback=True)
    assert aioice.ice.get_host_addresses(True, True) == offered


@pytest.mark.parametrize("login", [{}, {"username": "lab"}, {"username": "lab", "credential": ""}])
@pytest.mark.parametrize("url", ["turn:relay.example", "turns:relay.example:443"])
def test_a_relay_without_credentials_is_refused(url, login):
    with pytest.raises(ValueError, match="needs a username and a credential"):
        load_settings(None, {"server.ice_servers": [{"url": url} | login]})
