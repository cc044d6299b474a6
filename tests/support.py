"""Made-up recordings, and stand-ins for the models where a test is about something else."""

import json
from types import SimpleNamespace

import av
import numpy as np
from skimage.data import astronaut

from agent.settings.schema import load_settings
from dialogue.causes.ranking import Cause
from dialogue.replies.composer import Reflection
from dialogue.risk.classifier import Scores
from dialogue.text.words import Span
from dialogue.understanding.meaning import Meaning, News
from perception.face.embedding import FACE_KIND
from perception.opportunity.detector import Trace, Verdict

RATE = 16_000
PLAIN = {"replay.cache": False, "interview.max_depth": 0}  # A test of probes asks for them.
# For processes of their own, each of which loads a speaker again.
USE_SMALL_SPEAKER = "--set=models.speaker=HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951"


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def quiet(seconds, level=3e-4):
    return np.random.default_rng(0).normal(0, level, int(seconds * RATE)).astype(np.float32)


def portrait():
    return np.ascontiguousarray(astronaut()[:240, 64:384])


def write_video(path, audio=None, seconds=1.0):
    with av.open(str(path), "w") as container:
        video = container.add_stream("wrapped_avframe" if path.suffix == ".y4m" else "mpeg4", rate=10)
        video.width, video.height, video.pix_fmt, video.bit_rate = 320, 240, "yuv420p", 800_000
        sound = None if audio is None else container.add_stream("aac", rate=RATE, layout="mono")
        for _ in range(int(10 * (seconds if audio is None else len(audio) / RATE))):
            container.mux(video.encode(av.VideoFrame.from_ndarray(portrait(), "rgb24")))
        container.mux(video.encode())
        if sound:
            frame = av.AudioFrame.from_ndarray(audio[None], "fltp", "mono")
            frame.sample_rate = RATE
            container.mux([*sound.encode(frame), *sound.encode()])


def transcript_of(rows):
    lines = ["start_time\tstop_time\tspeaker\tvalue", *("\t".join(map(str, row)) for row in rows), ""]
    return "\r\n".join(lines)


def dialogue(*lines, start_s=1):
    """Rows of two seconds each. A line that begins with "E:" is the interviewer's."""
    return [
        (start_s + 3 * at, start_s + 3 * at + 2, *(("Ellie", line[3:]) if line[:2] == "E:" else ("Participant", line)))
        for at, line in enumerate(lines)
    ]


class WordListDetector:
    """Negative on "lost" and positive on "won". It keeps what it was shown."""

    def __init__(self):
        self.declaration = SimpleNamespace(interviews=())
        self.signals, self.judged = [], []

    def advance(self, trace, signals):
        self.signals.append(signals)
        return Trace(
            has_audio=trace.has_audio or bool(signals.has_audio.any()),
            has_face=trace.has_face or bool(signals.has_face.any()),
        )

    def judge(self, question, text, trace):
        self.judged.append((question, text))
        label = "negative" if "lost" in text else "positive" if "won" in text else "none"
        chances = {name: 0.96 if name == label else 0.02 for name in ("negative", "positive", "none")}
        return Verdict(chances, chances, {"text": bool(text), "audio": trace.has_audio, "face": trace.has_face})


class WordListRisk:
    """Unsure of "hopeless" and "frightened", and sure of "bridge" and "swallowed"."""

    def score(self, question, window):
        found = {
            "swallowed": Scores(0.99, "emergency"),
            "bridge": Scores(0.99),
            "hopeless": Scores(0.4),
            "frightened": Scores(0.4, "from_other"),
        }
        return next((scores for word, scores in found.items() if word in window), Scores(0.0))

    def asks_of_risk(self, question):
        return False


class ScriptedUnderstanding:
    """It finds only what a test has put in its tables, each by the turn's text, and empathy in "heartbreaking"."""

    def __init__(self):
        self.meanings, self.options, self.covered, self.main_points, self.told = {}, {}, {}, {}, {}

    def meaning(self, question, text):
        return self.meanings.get(text, Meaning())

    def news(self, question, text):
        return self.told.get(text, News())

    def option(self, item, options, text):
        return self.options.get(text)

    def covers(self, questions, text):
        return [question in self.covered.get(text, ()) for question in questions]

    def shows_empathy(self, said, response):
        return "heartbreaking" in response

    def focus(self, question, text):
        point = self.main_points.get(text, "")
        return Span(text.index(point), text.index(point) + len(point))


class EchoComposer:
    def __init__(self):
        self.texts, self.speakers, self.read = [], [], []

    def read_ahead(self, question, text):
        self.read.append((question, text))

    def compose(self, question, text, polarity, options, seed, earlier, cancelled):
        self.texts.append(text)
        self.speakers.append(options.speaker)
        word = text.split()[-1].strip(".")
        sentence = f"What do you mean by {word}?" if polarity == "probe" else f"That is about the {word}."
        return Reflection(text, "sad", [Cause(word, 0.9, 0)], ["other words"], sentence)


def stand_in_models(overrides=None, face_kind=FACE_KIND):
    return SimpleNamespace(
        settings=load_settings(None, PLAIN | (overrides or {})),
        detector=WordListDetector(),
        face_kind=face_kind,
        risk=WordListRisk(),
        understanding=ScriptedUnderstanding(),
        unload=lambda name: None,
        endings=SimpleNamespace(unfinished=lambda text: 0.0, patience=lambda pause: 0.0),
        composer=EchoComposer(),
        threshold=0.5,
        provenance={"weights_sha256": {}},
        whisper_device="cpu",
        threads=1,
    )
