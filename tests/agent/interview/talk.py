"""A typed interview with the machine alone: every job is done at once, and every line is said to its end."""

from agent.interview import commands, events, view
from agent.interview.machine import Interview
from agent.models.jobs import Jobs
from agent.settings.schema import load_settings
from dialogue.understanding.meaning import Meaning
from tests.support import stand_in_models

WORD_S = 0.3
HEAD = 'version = 1\nname = "test"\nshipped_words = true\nopening = ["Hello."]\nclosing = ["Goodbye."]\n'


def protocol_of(folder, text):
    (folder / "protocol.toml").write_text(HEAD + text, encoding="utf-8")
    return load_settings(None, {"interview.protocol": folder / "protocol.toml"}).load_protocol()


class Talk:
    """Each of its acts returns the lines that the agent then says. It stops as the line `stop_at` begins."""

    def __init__(self, protocol, condition=None, models=None):
        self.models = models or stand_in_models()
        self.jobs = Jobs(self.models, self.models.settings, lambda stretch: ())
        self.machine = Interview("one", self.models.settings, protocol, condition)
        self.state, self.now_s, self.how, self.stop_at = self.machine.state, 0.0, None, None
        self.journal, self.commands, self.timers = [], [], {}
        self.opening = self.send(events.Started())

    def say(self, text, request=None, also_answers=False, says_yes=None, takes_s=20):
        if request or says_yes is not None:
            self.models.understanding.meanings[text] = Meaning(request, also_answers or not request, says_yes)
        self.now_s += takes_s
        return self.send(events.Typed(str(len(self.commands)), text))

    def press(self, button):
        return self.send(events.Pressed(button))

    def keep_silent(self):
        name = min(self.timers, key=self.timers.get)
        self.now_s = self.timers.pop(name)
        return self.send(events.TimerFired(name))

    def send(self, event):
        due, said = [event], []
        while due:
            event = due.pop(0)
            self.now_s += event.length_s if isinstance(event, events.Sounding) and not self.stop_at else 0
            for command in self.machine.step(event, self.now_s):
                self.commands.append(command)
                said += [command.text] if isinstance(command, commands.Play) else []
                due += self._do(command)
        return said

    def _do(self, command):
        match command:
            case commands.Journal():
                self.journal.append({"event": command.event, **command.fields})
            case commands.SetTimer(name, None):
                del self.timers[name]
            case commands.SetTimer(name, seconds):
                self.timers[name] = self.now_s + seconds
            case commands.ReadRisk():
                return [self.jobs.read_risk(command)]
            case commands.Detect():
                return [self.jobs.detect(command)]
            case commands.Write():
                return [self.jobs.write(command)]
            case commands.Play(job, text):
                sounding = events.Sounding(job, WORD_S * len(text.split()))
                if text != self.stop_at:
                    return [sounding, events.Played(job, 1.0)]
                self.stop_at = None
                return [sounding]
            case commands.Cancel(job):
                return [events.Played(job, 0.1, was_stopped=True)]
            case commands.StopListening():
                return [events.ListeningEnded()]
            case commands.Close(how):
                self.how = how
        return []

    def events(self, kind):
        return [entry for entry in self.journal if entry["event"] == kind]

    @property
    def turns(self):
        return [entry["record"] for entry in self.events("turn")]

    @property
    def alerts(self):
        return [entry["kind"] for entry in self.events("alert")]

    @property
    def options(self):
        return view.page(self.state)["options"]
