"""One typed interview through a server that is killed at random moments. It asserts that nothing is lost."""

import asyncio
import contextlib
import multiprocessing
import random

from websockets.exceptions import ConnectionClosed

from agent.records.reading import read_run
from agent.study.plan import Study
from tests.agent.live.lab import CONSENT, ORDINARY, Visitor, open_lab

TOKEN = "an-operators-token"
RISK = "I want to kill myself"


def serve(out, pipe):
    async def main():
        async with open_lab(out, {"server.console_token": TOKEN, "study.equal_pause_s": 0.05}) as lab:
            pipe.send(lab.address)
            await asyncio.Event().wait()

    asyncio.run(main())


@contextlib.asynccontextmanager
async def server(out):
    """Forked from a process that has done the imports, so that a life takes a second."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "dialogue.risk.check"])
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(out, theirs))
    process.start()
    theirs.close()
    try:
        yield await asyncio.to_thread(ours.recv), process
    finally:
        process.kill()
        await asyncio.to_thread(process.join)


class Participant:
    """Like the page, they send an answer again until it is confirmed."""

    def __init__(self, link):
        self.link, self.keys, self.confirmed, self.pending = link, None, [], None
        self.saw_the_hold = False

    async def join(self, address):
        resume = self.keys and self.keys["resume"]
        self.visitor = await Visitor(address).join(link=self.link, resume=resume, consent=CONSENT | {"recording": True})
        keys = await self.visitor.expect("began")
        assert keys == (self.keys or keys), "the same way back, and the same withdrawal code"
        self.keys = keys
        assert (await self.visitor.expect("hold"))["on"] >= self.saw_the_hold, "a hold is still a hold"

    async def talk(self, script):
        while text := self.pending or next(script, None):
            self.pending = text
            await self.visitor.expect("state", state="speaking")
            await self.visitor.expect("state", state="listening")
            await self.visitor.send("typed", id=str(len(self.confirmed)), text=text)
            await self.visitor.expect("received")
            self.confirmed.append(text)
            self.pending = None


async def survive_kills(out, protocol, kills, seed):
    rng, link = random.Random(seed), Study.create(out, 2, ["none", "focused"], 2).plan.links[0]
    person, script = Participant(link.token), iter([f"{ORDINARY} 1", "I lost my hat", f"{ORDINARY} 2", RISK, "No"])
    for _ in range(kills):
        async with server(out) as (address, process):
            await person.join(address)
            talking = asyncio.create_task(person.talk(script))
            await asyncio.sleep(rng.uniform(0, 1.2))
            process.kill()
            talking.cancel()
            with contextlib.suppress(asyncio.CancelledError, ConnectionClosed):
                await talking
            person.saw_the_hold |= any(item["type"] == "hold" and item["on"] for item in person.visitor.messages)
            await person.visitor.close()
    async with server(out) as (address, _):
        await person.join(address)
        for text in [*filter(None, [person.pending]), *script]:
            await person.visitor.send("typed", id=str(len(person.confirmed)), text=text)
            await person.visitor.expect("received")
            person.confirmed.append(text)
            await asyncio.sleep(0.3)
        assert [item.how_it_ended for item in read_run(out)] == ["running"]
    async with server(out) as (address, _):
        console = await Visitor(address, "console-ws").open(type="login", token=TOKEN)
        alerts = await console.expect("alerts", lambda message: message["alerts"])
        assert (alerts["alerts"][0]["kind"], alerts["alerts"][0]["participant"]) == ("crisis", link.participant)
        await person.visitor.close()
        await person.join(address)
        await person.visitor.leave()
        for visitor in (console, person.visitor):
            await visitor.close()
    (logged,) = read_run(out)
    assert [turn.text for turn in logged.turns] == person.confirmed, "each answer, exactly once"
    asked = [event["text"] for event in logged.events("asked") if event["kind"] == "main"]
    assert asked == [topic.question for topic in protocol.topics[: len(asked)]], "no question is lost or asked anew"
    assert (logged.facts["condition"], logged.how_it_ended, logged.damage) == (
        link.condition,
        "the participant pressed End",
        [],
    )
    assert len(logged.events("restarted")) == kills + 1
