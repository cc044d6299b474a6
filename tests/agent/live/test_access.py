"""Who can reach the server, what they may send, and how many it holds."""

import asyncio
import contextlib
import json
import socket

import numpy as np
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from agent import Harken
from agent.live.channel import BURST, MAX_MESSAGE_BYTES
from agent.live.endpoint import Endpoint
from agent.live.messages import MAX_TYPED_CHARACTERS
from agent.live.peer import vetted
from agent.settings.schema import load_settings
from agent.study.plan import Study
from tests.agent.live.lab import ORDINARY, open_lab

PROXIED = {"server.behind_proxy": True, "server.public_url": "https://lab.example/harken"}


@pytest.fixture
def study(tmp_path):
    return Study.create(tmp_path / "study", 1, ["focused"], None).folder


async def test_only_our_own_files_are_served_and_under_a_policy(tmp_path):
    async with open_lab(tmp_path / "out") as lab:
        visitor = await lab.participant()
        for path in ("/", "/main.js?v=1", "/console", "/console/card.js"):
            status, response = await lab.get(path)
            assert (status, "Content-Security-Policy: default-src 'self'" in response) == (200, True)
        for path in (
            "/../pyproject.toml",
            "/%2e%2e/README.md",
            "/console/../../Makefile",
            f"/{visitor.name}/turns.jsonl",
        ):
            assert (await lab.get(path))[0] == 404
        assert (await lab.get("/", Host="elsewhere.example"))[0] == 403


@pytest.mark.parametrize("path", ["ws", "console-ws"])
async def test_another_site_cannot_open_a_socket(tmp_path, path):
    async with open_lab(tmp_path / "out") as lab:
        for origin in ("http://elsewhere.example", "http://127.0.0.1:9", "null"):
            with pytest.raises(InvalidStatus, match="403"):
                await connect(lab.address.replace("http", "ws") + path, origin=origin, proxy=None)


@pytest.mark.parametrize(
    ("host", "origin", "admitted"),
    [
        ("lab.example", "https://lab.example", True),
        ("127.0.0.1:8765", "https://lab.example", True),
        ("localhost:8765", "http://localhost:8765", True),
        ("lab.example", "http://lab.example", False),
        ("lab.example", "https://lab.example.elsewhere.example", False),
        ("elsewhere.example", "https://lab.example", False),
        ("lab.example:port", "https://lab.example", False),
    ],
)
def test_behind_a_proxy_only_the_public_page_is_ours(study, host, origin, admitted):
    assert Endpoint.check("127.0.0.1", load_settings(None, PROXIED).server, study).admits(host, [origin]) is admitted


@pytest.mark.parametrize(
    ("host", "overrides", "remedy"),
    [
        ("0.0.0.0", {}, "unencrypted; set server.certificate"),
        ("127.0.0.1", {"server.public_url": "https://lab.example"}, "server.behind_proxy"),
        ("127.0.0.1", PROXIED | {"server.public_url": "http://lab.example"}, "write https://"),
        ("0.0.0.0", {"server.certificate": "lab.pem"}, "set server.public_url"),
        ("127.0.0.1", PROXIED, "harken study create"),
        ("127.0.0.1", {"server.certificate": "absent.pem"}, "must be PEM files"),
        ("lab.example", {}, "not an IP address"),
    ],
)
def test_serving_without_the_safeguards_is_refused_with_the_remedy(tmp_path, host, overrides, remedy):
    with pytest.raises(ValueError, match=remedy):
        Harken(overrides=overrides).serve(host, 0, tmp_path)


def test_a_port_in_use_is_named(harken, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ValueError, match="--port"):
        harken.serve(port=taken.getsockname()[1], out=tmp_path)


async def test_a_remote_server_keeps_its_metrics_and_its_relay_from_strangers(study):
    relay = {"url": "turn:127.0.0.1:9", "username": "lab", "credential": "the-relay-secret"}
    async with open_lab(study, PROXIED | {"server.ice_servers": [relay]}) as lab:
        assert (await lab.get("/metrics"))[0] == 401
        assert (await lab.get("/metrics", Authorization=f"Bearer {lab.service.console_token}"))[0] == 200
        stranger = await lab.visitor().open(type="hello")
        await stranger.expect("error")
        invited = await lab.visitor().open(type="hello", link=Study(study).plan.links[0].token)
        assert (await invited.expect("welcome"))["ice_servers"] == [relay]
        assert "secret" not in json.dumps([stranger.messages, lab.service.settings.without_secrets()])


def test_an_offer_cannot_aim_the_server_at_its_own_network():
    hosts = ("127.0.0.1", "10.0.0.1", "169.254.0.1", "224.0.0.251", "a.local")
    offer = "\r\n".join(["v=0", *(f"a=candidate:1 1 udp 1 {host} 9 typ host" for host in hosts)])
    assert vetted(offer, crosses_nat=True) == vetted(offer, crosses_nat=False) == "v=0\r\n"


async def test_interviews_share_models_and_nothing_else_and_a_third_is_turned_away(tmp_path):
    async with open_lab(tmp_path / "out") as lab:
        assert (await lab.get("/health"))[0] == 200
        one, other = await lab.participant(), await lab.participant()
        assert "someone else" in (await lab.refusal())["message"]
        assert (await lab.get("/health", Host="a-proxys-own-name"))[0] == 503
        await asyncio.gather(one.answer("I lost my kettle"), other.answer("I won a trumpet"))
        await asyncio.gather(one.leave(), other.leave())
        metrics = (await lab.get("/metrics"))[1]
    for line in ("harken_turns_total 2.0", 'harken_refusals_total{reason="busy"} 1.0', "harken_interviews_running 0.0"):
        assert line in metrics
    for visitor, own, foreign in ((one, "kettle", "trumpet"), (other, "trumpet", "kettle")):
        seen = json.dumps(visitor.messages) + (lab.out / visitor.name / "events.jsonl").read_text()
        assert (own in seen, foreign in seen) == (True, False)


async def test_knowing_an_interviews_id_opens_nothing(tmp_path):
    async with open_lab(tmp_path / "out") as lab:
        visitor = await lab.participant()
        await visitor.answer(ORDINARY)
        digest = lab.logged(visitor).facts["withdrawal_sha256"]
        tries = [lab.visitor().open(type="withdraw", code=code) for code in (visitor.name, digest, "", "../out")]
        tries += [lab.visitor().call(resume=visitor.name), lab.visitor().open(type="end")]
        tries += [lab.visitor("console-ws").open(type="login", token=token) for token in ("", visitor.keys["resume"])]
        tries += [lab.visitor("console-ws").open(type="end", interview=visitor.name)]
        for stranger in await asyncio.gather(*tries):
            await stranger.expect("error")
            assert len(stranger.messages) == 1
        await visitor.answer(ORDINARY)
        assert len(lab.logged(visitor).turns) == 2


MALFORMED = [
    "",
    "{",
    "[]",
    b"\xff",
    "[" * 5000,
    '{"type": 1}',
    '{"type": "typed"}',
    '{"type": "typed", "text": "\\ud800"}',
]


async def test_malformed_messages_and_offers_get_an_error_and_harm_nobody(tmp_path):
    async with open_lab(tmp_path / "out") as lab:
        visitor = await lab.participant()
        for raw in [*MALFORMED, json.dumps({"type": "typed", "text": "a" * (MAX_TYPED_CHARACTERS + 1)})]:
            for sender in (visitor, await lab.visitor().open()):
                await sender.socket.send(raw)
                await sender.expect("error", code="malformed")
        for sdp in ("", "v=0\r\nm=audio", "v=0\r\n" + "m=audio 9 UDP/TLS/RTP/SAVPF 111\r\n" * 500):
            assert (await lab.refusal(sdp=sdp))["code"] == "malformed"
        await visitor.answer(ORDINARY)
        assert not lab.service.dashboard.alerts


async def test_size_and_rate_have_limits_and_the_interview_survives_them(tmp_path):
    async with open_lab(tmp_path / "out") as lab:
        visitor = await lab.participant()
        await visitor.socket.send("x" * (MAX_MESSAGE_BYTES + 1))
        await visitor.socket.wait_closed()
        assert visitor.socket.close_code == 1009
        flooder = await lab.participant(resume=visitor.keys["resume"])
        with contextlib.suppress(ConnectionClosed):
            for _ in range(10 * BURST):
                await flooder.send("typing")
        await flooder.expect("error", code="too fast")
        await (await lab.participant(resume=visitor.keys["resume"])).answer(ORDINARY)


async def test_a_picture_past_the_limit_is_not_used(tmp_path):
    async with open_lab(tmp_path / "out") as lab:
        visitor = await lab.visitor().call(
            pixels=np.zeros((1200, 2000, 3), np.uint8), consent={"version": "1", "camera": True, "recording": True}
        )
        await visitor.expect("error", code="picture")
        await visitor.leave()
    assert not list(lab.out.glob("*/video.webm"))
