"""A researcher's own files, with stand-in models. A recogniser that names each tone stands in for Whisper."""

import re
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile

from agent.lab.experiment.instances import Corpus
from agent.live.recorder import Recorder
from agent.records.corrections import correct
from agent.records.moments import moments_of
from agent.records.reading import read_interview
from agent.records.report import write_report
from agent.replay import playback, speakers
from agent.replay.batch import replay_all
from perception.recordings import channels
from perception.recordings.sources import find_sources, with_options
from perception.speech.activity import WINDOW_S, WINDOW_SAMPLES
from perception.speech.transcript import Transcript
from tests.support import RATE, portrait, read_lines, stand_in_models

WORDS = {
    300: "How have you been?",
    500: "I lost my job.",
    700: "How heartbreaking. What else is new?",
    900: "I won a cup.",
}
ASKING, ANSWERING = {1: 300, 7: 700}, {4: 500, 10: 900}  # When each tone begins. It lasts 2 s.
TALK = """Ann  0:01
How have you been?
Bo  0:04
I lost my job.
Ann  0:07
That must have been heartbreaking. What else is new?
Bo  0:10
I lost my flat.
Ann  0:13
I'm sorry, could you say that again?
Bo  0:16
I lost my dog.
Ann  0:19
Where do you live?
Bo  0:22
In town.
"""


class Loudness:
    """Stands in for voice activity."""

    def __init__(self):
        self._pending, self._windows = np.zeros(0), 0

    def push(self, samples):
        self._pending = np.concatenate([self._pending, samples])
        while len(self._pending) >= WINDOW_SAMPLES:
            window, self._pending = np.split(self._pending, [WINDOW_SAMPLES])
            self._windows += 1
            yield self._windows * WINDOW_S, float(window.std() > 0.01)


def name_the_tone(samples):
    pitch = np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)
    return Transcript(WORDS.get(round(pitch / 20) * 20, "a wrong pitch"))


def tones(starts, rate=RATE, seconds=13):
    sound = np.zeros(seconds * rate, np.float32)
    for start, pitch in starts.items():
        sound[start * rate : (start + 2) * rate] = 0.3 * np.sin(2 * np.pi * pitch * np.arange(2 * rate) / rate)
    return sound


def write_tracks(path, *tracks, codec="flac", rate=RATE, dropped=()):
    """The seconds in `dropped` are left out, and the others keep their timestamps."""
    with av.open(str(path), "w") as container:
        streams = [container.add_stream(codec, rate=rate, layout="mono") for _ in tracks]
        for stream, sound in zip(streams, tracks, strict=True):
            for start in range(0, len(sound), rate // 10):
                if start // rate not in dropped:
                    frame = av.AudioFrame.from_ndarray(sound[None, start : start + rate // 10], "fltp", "mono")
                    frame.sample_rate, frame.pts, frame.time_base = rate, start, Fraction(1, rate)
                    container.mux(stream.encode(frame))
            container.mux(stream.encode())


@pytest.fixture
def models(monkeypatch):
    for module in (playback, speakers, channels):
        monkeypatch.setattr(module, "VoiceActivity", Loudness)
    models = stand_in_models(face_kind=None)
    models.transcriber = SimpleNamespace(transcribe=name_the_tone)
    return models


@pytest.fixture
def replay(tmp_path, models):
    def replay(*paths, interviewers=(), rttm=None, asr=False, out="out"):
        sources = with_options(find_sources(paths or [tmp_path], tmp_path / out), None, rttm, interviewers)
        return list(replay_all(models, sources, tmp_path / out, asr, 1, None))

    return replay


def assert_hears_the_answers(folder, outcome, knows_interviewer=False):
    assert outcome.error is None
    turns = read_lines(folder / "out" / outcome.interview / "turns.jsonl")
    assert [turn["text"] for turn in turns] == ["I lost my job.", "I won a cup."]
    assert [turn["start_s"] for turn in turns] == pytest.approx([4, 10], abs=0.35)
    assert all(turn["modalities"]["audio"] for turn in turns)
    if knows_interviewer:
        assert [turn["question"] for turn in turns] == ["How have you been?", "What else is new?"]
        assert turns[0]["reference"] == {"label": "negative", "text": WORDS[700]}


@pytest.mark.parametrize("form", ["inverted", "second track", "joined", "gap", "oga"])
def test_each_recording_gives_its_words_at_the_right_times(tmp_path, replay, form):
    sound = tones(ANSWERING)
    if form == "inverted":
        soundfile.write(tmp_path / "a.wav", np.stack([sound, -sound], 1), RATE)
    elif form == "second track":
        write_tracks(tmp_path / "a.mka", 0 * sound, sound)
    elif form == "joined":
        write_tracks(first := tmp_path / ".1.mp3", sound[: 8 * RATE], codec="mp3")
        write_tracks(second := tmp_path / ".2.mp3", tones({2: 900}, 44_100, 5), codec="mp3", rate=44_100)
        (tmp_path / "a.mp3").write_bytes(first.read_bytes() + second.read_bytes())
    elif form == "gap":
        write_tracks(tmp_path / "a.mka", sound, codec="pcm_s16le", dropped=(7, 8))
    else:
        soundfile.write(tmp_path / "a.oga", sound, RATE, format="OGG")
    (outcome,) = replay()
    assert_hears_the_answers(tmp_path, outcome)
    assert any("2.0 s of sound are missing" in note for note in outcome.notes) == (form == "gap")


@pytest.mark.parametrize(
    "form", ["channels", "channels that leak", "a soft voice", "tracks and a mix", "zoom", "rttm", "whisper"]
)
def test_the_interviewers_words_are_not_the_participants(tmp_path, replay, form):
    ann, bo = tones(ASKING), tones(ANSWERING)
    if form == "tracks and a mix":
        write_tracks(tmp_path / "a.mka", ann + bo, ann, bo)
    elif form == "zoom":
        (tmp_path / "Audio Record").mkdir()
        soundfile.write(tmp_path / "audio1234567890.wav", ann + bo, RATE)
        soundfile.write(tmp_path / "Audio Record/audioAnnLee11234567890.wav", ann, RATE)
        soundfile.write(tmp_path / "Audio Record/audioBo21234567890.wav", bo, RATE)
    elif form == "rttm":
        soundfile.write(tmp_path / "a.wav", ann + bo, RATE)
        lines = [f"SPEAKER a 1 {at} 2 <NA> <NA> {at in ASKING} <NA> <NA>\n" for at in ASKING | ANSWERING]
        (tmp_path / "all.rttm").write_text("".join(lines) + "SPEAKER b 1 0 13 <NA> <NA> other <NA> <NA>")
    elif form == "a soft voice":
        soundfile.write(tmp_path / "a.wav", np.stack([0.3 * bo + 0.25 * ann, ann + 0.075 * bo], 1), RATE)
    else:
        leak = 0.25 * (form == "channels that leak")
        soundfile.write(tmp_path / "a.wav", np.stack([bo + leak * ann, 0.4 * (ann + leak * bo)], 1), RATE)
    if form == "whisper":
        rows = [f"{at}000\t{at + 2}000\t{WORDS[pitch]}\n" for at, pitch in sorted((ASKING | ANSWERING).items())]
        (tmp_path / "a.tsv").write_text("start\tend\ttext\n" + "".join(rows))
    (outcome,) = replay()
    assert_hears_the_answers(tmp_path, outcome, knows_interviewer=True)
    assert any("assumed that" in note for note in outcome.notes)


def test_speech_that_an_rttm_file_leaves_out_is_the_participants(tmp_path, replay):
    soundfile.write(tmp_path / "a.wav", tones(ASKING | ANSWERING), RATE)
    (tmp_path / "a.rttm").write_text("".join(f"SPEAKER a 1 {at} 2 <NA> <NA> ann <NA> <NA>\n" for at in ASKING))
    assert_hears_the_answers(tmp_path, *replay(interviewers=["ann"]), knows_interviewer=True)


def test_asking_who_is_who_costs_no_second_recognition(tmp_path, replay, models):
    models.settings = stand_in_models({"replay.cache": True, "cache": tmp_path / ".cache"}).settings
    soundfile.write(tmp_path / "a.wav", np.stack([tones({1: 500, 7: 500}), tones(ANSWERING)], 1), RATE)
    assert re.search(r"channel 1 \(left\).*channel 2 \(right\).*--interviewer", replay()[0].error)
    models.transcriber = None
    assert_hears_the_answers(tmp_path, *replay(interviewers=["left"]))


def test_silence_is_no_success(tmp_path, replay):
    soundfile.write(tmp_path / "a.wav", np.zeros((RATE, 2)), RATE)
    (outcome,) = replay()
    assert (outcome.status, "no words" in outcome.error) == ("failed", True)


def test_files_are_paired_by_their_programs_names_and_the_rest_are_named(tmp_path, caplog):
    names = ["GMT1_Recording.m4a", "GMT1_Recording_640x360.mp4", "GMT1_Recording.transcript.vtt", "b.mp3", "b.mp3.SRT"]
    for name in (*names, "Talk-20240503_100000-Meeting Recording.mp4", "Talk.docx", "c.vtt", "a.pdf", "~$Talk.docx"):
        (tmp_path / name).touch()
    (tmp_path / "README.txt").write_text("Our interviews.")
    found = {tuple(path.name for path in source.paths) for source in find_sources([tmp_path])}
    assert found == {
        tuple(names[1:3]),
        tuple(names[3:]),
        ("Talk-20240503_100000-Meeting Recording.mp4", "Talk.docx"),
        ("c.vtt",),
    }
    assert [name for name in ("a.pdf", "README.txt", "~$") if name in caplog.text] == ["a.pdf", "README.txt"]


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    for folder in ("P 1", "P2"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "zoom_0.mp4").touch()
    assert {source.id for source in find_sources([tmp_path, tmp_path / "P2"])} == {"P_1_zoom_0", "P2_zoom_0"}


def test_a_transcript_that_is_not_used_is_explained(tmp_path, replay):
    soundfile.write(tmp_path / "a.wav", tones(ANSWERING), RATE)
    (tmp_path / "a.json").write_text("{}")
    (outcome,) = replay()
    assert_hears_the_answers(tmp_path, outcome)
    assert "a.json was not used" in outcome.notes[0]


def test_moments_are_met_or_missed_by_meaning_and_can_be_heard(tmp_path, replay):
    soundfile.write(tmp_path / "my #1.wav", tones(ANSWERING, seconds=25), RATE)
    (tmp_path / "my #1.txt").write_text(TALK)
    replay()
    moments = moments_of(read_interview(tmp_path / "out/my_1"))
    assert [(item.outcome, item.record.causes[0].word) for item in moments] == [
        ("met", "job"),
        ("missed", "flat"),
        ("missed", "dog"),  # The third in a row, which Harken itself passes over.
    ]
    page = write_report(tmp_path / "out", tmp_path / "report.html", None).read_text(encoding="utf-8")
    for expected in ("my%20%231.wav#t=4.0,10.0", "1 of 3 met", "That is about the dog.", "could you say that again?"):
        assert expected in page


def test_words_alone_are_replayed_corrected_and_trained_on(tmp_path, replay, models):
    (tmp_path / "a.txt").write_text(re.sub(r"  0:\d\d\n", ": ", TALK))
    replay()
    correct(tmp_path / "out/a", 2, "none")
    correct(tmp_path / "out/a", 4, "positive")
    assert replay()[0].status == "already done"
    logged = read_interview(tmp_path / "out/a")
    assert {turn.start_s for turn in logged.turns} == {None}
    assert [(item.record.turn, item.kind) for item in moments_of(logged)] == [
        (1, "negative"),
        (3, "negative"),
        (4, "positive"),
    ]
    assert "n = 4" in write_report(tmp_path / "out", tmp_path / "report.html", None).read_text(encoding="utf-8")
    corpus = Corpus.find([tmp_path / "out"], None)
    corpus.cut(models, None)
    assert [instance.label for instance in corpus.instances] == ["negative", "none", "none", "positive"]


def test_training_on_a_replay_has_its_voice(tmp_path, replay, models):
    models.settings = stand_in_models({"replay.cache": True, "cache": tmp_path / ".cache"}).settings
    soundfile.write(tmp_path / "a.wav", tones(ANSWERING), RATE)
    replay()
    correct(tmp_path / "out/a", 2, "positive")
    corpus = Corpus.find([tmp_path / "out"], None)
    corpus.cut(models, None)
    (instance,) = corpus.instances
    assert (instance.text, instance.label, instance.signals.has_audio.any()) == ("I won a cup.", "positive", True)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ("1,2,Participant,i lost\n", "words are unknown"),
        ("0,1,Interviewer,any news\n1,2,Participant,i lost\n2,3,Interviewer,what else\n", "1 are under 1.5 s"),
        ("0,1,Interviewer,any news\n1,5,Participant,i lost\n", "responded to no answer"),
    ],
)
def test_a_report_with_no_f1_gives_the_reason(tmp_path, replay, rows, reason):
    (tmp_path / "a.csv").write_text("start,end,speaker,text\n" + rows)
    replay()
    assert reason in write_report(tmp_path / "out", tmp_path / "report.html", None).read_text(encoding="utf-8")


async def test_the_video_from_after_a_restart_is_seen(tmp_path, replay, models):
    soundfile.write(tmp_path / "a.wav", tones(ANSWERING), RATE)
    replay()
    log = tmp_path / "out/a"
    (tmp_path / "a.wav").rename(log / "participant.wav")
    for time_s in (5, 11):  # Each server sees one answer.
        recorder = Recorder(log, RATE, lambda name, error: None)
        recorder.see(time_s, portrait)
        await recorder.close()
    assert (log / "video-2.webm").exists()
    models.face_kind, models.faces = playback.FACE_KIND, SimpleNamespace(read=lambda pixels: np.ones(4, np.float32))
    replay(log, asr=True, out="again")
    assert [turn["modalities"]["face"] for turn in read_lines(tmp_path / "again/a/turns.jsonl")] == [True, True]


@pytest.mark.parametrize("tracks", [[ANSWERING], [ASKING, ANSWERING]])
def test_doubts_and_another_language_reach_the_log_also_from_the_cache_and_from_a_log(tmp_path, models, replay, tracks):
    marked = {
        WORDS[500]: Transcript(WORDS[500], doubtful_words=("job.",)),
        WORDS[900]: Transcript("J'ai gagné une coupe.", True, (), "fr", "I won a cup."),
    }
    models.settings = stand_in_models({"replay.cache": True, "cache": tmp_path / "cache"}).settings
    models.transcriber.transcribe = lambda samples: marked.get((heard := name_the_tone(samples)).text, heard)
    write_tracks(file := tmp_path / "talk.mkv", *map(tones, tracks))
    for source, out in ((file, "first"), (file, "cached"), (tmp_path / "first/talk", "logged")):
        (outcome,) = replay(source, out=out)
        misheard, french = read_interview(tmp_path / out / "talk").turns
        assert (misheard.doubtful, misheard.reply.source) == (["job."], "stock")
        assert (french.text, french.language, french.action) == ("J'ai gagné une coupe.", "fr", "repeat")
        assert sum("another language (fr)" in note for note in outcome.notes) == 1
        models.transcriber = None
