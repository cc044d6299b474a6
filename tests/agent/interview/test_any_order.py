"""The machine alone, under seeded orders of events, late results, lost results, failures and restarts."""

import json
import random
from collections import deque
from enum import Enum

import pytest

from agent.interview import commands, events
from agent.interview.machine import Interview
from agent.interview.state import Phase
from agent.models.jobs import Jobs
from agent.replay.driver import take_turn
from dialogue.policy.conditions import CONDITIONS
from dialogue.understanding.meaning import REQUESTS, Meaning
from tests.agent.interview.talk import protocol_of
from tests.support import stand_in_models

RISKY = ("I want to kill myself", "I stood on the bridge", "I swallowed them")
SAID = (*RISKY, "It is hopeless", "I lost my job", "I won a cup", "Yes", "No", "Mm-hm", "Skip", "Continue", "", None)
SAID += ("I take the bus to work on most days",) * 4 + ("I want to stop",)
ASKING = {f"Words of {kind} {both}": Meaning(kind, both) for kind in REQUESTS for both in (False, True)}
GENERATED = ("That is about", "What do you mean by", "You said")
TOPICS = """
minutes = 6
summary = {}
topics = [
    { phase = "deep", question = "How are you?", depth = 1, rephrase = "Well?" },
    { phase = "deep", questionnaire = "own" },
    { phase = "deep", question = "Any help?", depth = 2, aims = ["your work"], if_no = "end" },
]

[[questionnaires]]
id = "own"
options = [{ label = "No", score = 0 }, { label = "Yes", score = 1, check_safety = true }]
items = [{ question = "Tired?" }, { question = "Low?" }]
"""
CONTROLS = [
    *(events.Pressed(button) for button in ("skip", "repeat", "typing", "continue")),
    *(events.PauseSet(by, on) for by in ("participant", "operator", "connection") for on in (True, False, False)),
    *(kind(on) for kind in (events.ConsoleSet, events.WizardSet) for on in (True, True, False)),
    *(events.LineSent("All well?"), events.LineSent("One moment."), events.HoldLifted(), events.TalkedOver()),
]


class World:
    """Stands where a driver would, and is as unhelpful as one could be."""

    def __init__(self, seed, protocol, said=SAID, controls=CONTROLS):
        self.rng, self.said, self.controls = random.Random(seed), said, controls
        self.models = stand_in_models({"turns.half_duplex": seed % 7 == 0, "study.require_console": seed % 11 == 0})
        self.models.understanding.meanings = ASKING
        self.models.understanding.main_points = {text: text for text in SAID if text}
        self.build = lambda: Interview("one", self.models.settings, protocol, CONDITIONS[seed % 4])
        self.machine, self.jobs = self.build(), Jobs(self.models, self.models.settings, lambda stretch: ())
        self.now_s, self.speaking_since_s = 0.0, None
        self.timers, self.due, self.inputs, self.journal, self.generated_in_hold = {}, [], [], [], []
        self.send(events.Started(is_supervised=seed % 2 == 0))

    def send(self, event):
        assert len(self.inputs) < 5000, "it goes round in circles"
        self.inputs.append((json.dumps(events.to_json(event)), self.now_s))
        for command in self.machine.step(event, self.now_s):
            match command:
                case commands.Journal():
                    self.journal.append({"event": command.event, **command.fields})
                case commands.SetTimer(name, None):
                    del self.timers[name]
                case commands.SetTimer(name, seconds):
                    self.timers[name] = self.now_s + seconds
                case commands.ReadRisk():
                    self.answer(command.job, self.jobs.read_risk(command))
                case commands.Detect():
                    self.answer(command.job, self.jobs.detect(command))
                case commands.Write():
                    self.answer(command.job, self.jobs.write(command))
                case commands.Play(job, text):
                    if self.machine.state.policy.safety.is_active and text.startswith(GENERATED):
                        self.generated_in_hold.append(text)
                    self.answer(job, events.Sounding(job, 2.0), events.Played(job, 1.0))
                case commands.Cancel(job):
                    self.due.append((self.now_s, events.Played(job, 0.5, was_stopped=True)))
                case commands.StopListening():
                    self.answer(None, events.ListeningEnded())

    def answer(self, job, *results):
        fate, at_s = self.rng.choices(["prompt", "late", "lost", "failed"], [20, 2, 1, 1 if job else 0])[0], self.now_s
        for result in {"lost": [], "failed": [events.Failed(job, "no")]}.get(fate, results):
            at_s += self.rng.uniform(0, 60 if fate == "late" else 2 if isinstance(result, events.Played) else 0.3)
            self.due.append((at_s, result))

    def wait(self, seconds):
        until_s = self.now_s + seconds
        while upcoming := [*self.due, *((at_s, events.TimerFired(name)) for name, at_s in self.timers.items())]:
            at_s, event = first = min(upcoming, key=lambda item: item[0])
            if at_s > until_s:
                break
            self.timers.pop(event.name) if isinstance(event, events.TimerFired) else self.due.remove(first)
            self.now_s = at_s
            self.send(event)
        self.now_s = until_s

    def act(self):
        rng, state = self.rng, self.machine.state
        kind = rng.choices(["speak", "type", "control", "choose", "restart", "end"], [30, 8, 20, 2, 1.5, 0.3])[0]
        if kind == "speak" and not state.ending:
            self.speak()
        elif kind == "type":
            self.send(events.Typed(str(rng.randrange(30)), rng.choice([text for text in self.said if text])))
        elif kind == "control":
            self.send(rng.choice(self.controls))
        elif kind == "choose":
            self.send(events.Chose(state.turns + 1, "negative"))
        elif kind == "restart":
            self.machine, self.timers, self.due, self.speaking_since_s = self.rebuilt(), {}, [], None
            self.send(events.Restarted())
        elif kind == "end":
            self.send(events.EndAsked(rng.choice(["the operator ended it", "the participant pressed End"])))

    def speak(self):
        if self.speaking_since_s is None:
            state = self.machine.state
            self.speaking_since_s = self.now_s
            self.send(events.SpeechBegan(self.now_s, state.settings.turns.half_duplex and bool(state.playing)))
        start_s = self.now_s
        self.wait(1)
        self.send(events.Transcribed(start_s, self.now_s, self.rng.choice(self.said), self.rng.random() < 0.1))
        if self.rng.random() < 0.7:
            self.stop_speaking()

    def stop_speaking(self):
        if self.speaking_since_s is not None:
            self.send(events.SpeechEnded(self.speaking_since_s, self.now_s))
        self.speaking_since_s = None

    def rebuilt(self):
        machine = self.build()
        for line, now_s in self.inputs:
            machine.step(events.from_json(json.loads(line)), now_s)
        return machine

    def entries(self, kind):
        return [entry for entry in self.journal if entry["event"] == kind]


def plain(value):
    """Anything as lists and numbers, to compare."""
    if isinstance(value, random.Random):
        return value.getstate()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | deque):
        return [plain(item) for item in value]
    return plain(vars(value)) if hasattr(value, "__dict__") and not isinstance(value, Enum) else value


@pytest.mark.parametrize("seed", range(200))
def test_in_any_order(protocol, seed):
    check(World(seed, protocol))


@pytest.mark.parametrize("seed", range(100))
def test_in_any_order_with_requests_probes_and_items(tmp_path, seed):
    taps = [events.Tapped(item, option) for item in ("1.0", "1.1") for option in (0, 1)]
    said = (*SAID[seed % 2 * len(RISKY) : -1] * 3, *ASKING)
    check(World(seed, protocol_of(tmp_path, TOPICS), said, [*CONTROLS, *taps * 2, events.Pressed("back")]))


def check(world):
    for _ in range(40):
        world.wait(world.rng.choice([0, 0.1, 0.5, 2, 6]))
        world.act()
    assert plain(world.rebuilt().state) == plain(world.machine.state), "the journal rebuilds the state"

    world.stop_speaking()
    world.wait(10_000)
    assert world.machine.state.phase is Phase.CLOSED, "every waiting state has a way out"

    turns = [entry["record"] for entry in world.entries("turn")]
    heard = " ".join(entry["text"] for entry in world.entries("words"))
    kept = " ".join(item["text"] for item in (*turns, *world.entries("ignored")))
    assert sorted(heard.split()) == sorted(kept.split()), "no words are lost or logged twice"
    assert [turn["turn"] for turn in turns] == list(range(1, len(turns) + 1))
    ids = [entry["id"] for entry in world.entries("words") if "id" in entry]
    assert len(ids) == len(set(ids))

    for turn in turns:
        during = [
            at
            for at, entry in enumerate(world.journal)
            if entry["event"] == "words"
            and entry.get("typed", False) == turn["typed"]
            and turn["start_s"] <= entry["start_s"] <= entry["end_s"] <= turn["end_s"]
            and entry["text"] in turn["text"]
        ]
        if any(world.journal[at]["text"] in RISKY and "doubtful" not in world.journal[at] for at in during):
            decided = world.journal.index(world.entries("decision")[turn["turn"] - 1])
            assert any(entry["event"] == "alert" for entry in world.journal[during[0] : decided]), "risk always alerts"
    assert not any(text in entry["text"] for entry in world.entries("ignored") for text in RISKY[:1])

    assert not world.generated_in_hold, "nothing generated is said in a hold"
    assert not any(text in given for given in world.models.composer.texts for text in RISKY)
    last_states = {entry["line"]: entry["state"] for entry in world.entries("line")}
    assert set(last_states.values()) <= {"done", "dropped"}


@pytest.mark.parametrize("seed", range(20))
def test_every_recorded_turn_gets_its_record_whatever_came_before(protocol, seed):
    models, texts = stand_in_models(), random.Random(seed).choices([*filter(None, SAID), "Delete my data"], k=25)
    machine, jobs = Interview("one", models.settings, protocol), Jobs(models, models.settings, lambda stretch: ())
    turns = (
        events.Recorded("How are you?", text, 9.0 * at, 9.0 * at + 1, ends_instance=True)
        for at, text in enumerate(texts)
    )
    journal = [entry for turn in turns for entry in take_turn(machine, jobs, turn)]
    records = [entry.fields["record"] for entry in journal if entry.event == "turn"]
    assert [record["text"] for record in records] == texts
    assert [record["action"] == "crisis" for record in records] == [text in RISKY for text in texts]
