"""Replay with the real models."""

import shutil

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from tests.support import RATE, dialogue, quiet, read_lines, transcript_of, write_video


@pytest.fixture(scope="module")
def speech(speak):
    return np.concatenate([quiet(1), speak("I live in a small town near the coast."), quiet(1)])


def turns_of(harken, path, **options):
    (outcome,) = harken.replay(path, path.parent / "out", **options)
    assert outcome["error"] is None
    return read_lines(path.parent / "out" / outcome["interview"] / "turns.jsonl")


def test_the_sample_is_judged_as_its_interviewer_judged_it(sample_run):
    ends = [turn for turn in read_lines(sample_run / "900/turns.jsonl") if turn["reference"]]
    assert [turn["reference"]["label"] for turn in ends] == ["none", "negative", "none", "positive", "negative", "none"]
    assert [turn["opportunity"]["label"] for turn in ends] == [turn["reference"]["label"] for turn in ends]


def test_recognition_finds_the_same_turns_and_none_of_the_interviewers_words(harken, sample, tmp_path):
    folder = shutil.copytree(sample, tmp_path / "900_P")
    audio, rate = soundfile.read(folder / "900_AUDIO.wav")
    soundfile.write(folder / "900_AUDIO.wav", audio[: 21 * rate], rate)
    turns = turns_of(harken, folder, asr=True)
    assert [(turn["reference"] or {}).get("label") for turn in turns] == ["none", None, "negative"]
    assert "pay the rent" in turns[2]["text"]
    assert not any(word in turn["text"].lower() for turn in turns for word in ("sorry", "feeling", "where"))


@pytest.mark.parametrize("form", ["stereo at 44.1 kHz", "8 kHz", "very quiet", "clipped"])
def test_audio_as_it_comes(harken, speech, tmp_path, form):
    one_channel = resample_poly(speech, 441, 160)
    audio, rate = {
        "stereo at 44.1 kHz": (np.stack([0 * one_channel, one_channel], 1), 44_100),
        "8 kHz": (resample_poly(speech, 1, 2), 8000),
        "very quiet": (speech * 0.002, RATE),
        "clipped": (np.clip(speech * 8, -1, 1), RATE),
    }[form]
    soundfile.write(tmp_path / "talk.flac", audio, rate)
    (turn,) = turns_of(harken, tmp_path / "talk.flac")
    assert "small town" in turn["text"]
    assert turn["start_s"] == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("level", [0, 1e-3, 0.2])
def test_noise_alone_is_no_success(harken, tmp_path, level):
    soundfile.write(tmp_path / "noise.wav", quiet(8, level), RATE)
    (outcome,) = harken.replay(tmp_path / "noise.wav", tmp_path / "out")
    assert "no words" in outcome["error"]


def test_a_bare_yes_is_one_turn(harken, speak, tmp_path):
    soundfile.write(tmp_path / "yes.wav", np.concatenate([quiet(1), speak("Yes.")]), RATE)
    (turn,) = turns_of(harken, tmp_path / "yes.wav")
    assert turn["text"].lower().strip(".!") == "yes"


def test_a_video_gives_a_face_and_a_transcript_beside_it_gives_the_words(harken, speech, tmp_path):
    write_video(tmp_path / "talk.mp4", speech)
    (tmp_path / "talk.tsv").write_text(transcript_of(dialogue("by the sea")))
    (turn,) = turns_of(harken, tmp_path / "talk.mp4")
    assert (turn["text"], turn["modalities"]) == ("by the sea", {"text": True, "audio": True, "face": True})


def test_a_file_that_is_no_recording_is_named(harken, tmp_path):
    (tmp_path / "notes.wav").write_text("not sound")
    write_video(tmp_path / "mute.mp4")
    mute, notes = harken.replay(tmp_path, tmp_path / "out")
    assert "no audio track" in mute["error"]
    assert "notes.wav cannot be read" in notes["error"]


def test_processes_and_a_cluster_decide_as_one_process_does(harken, tmp_path):
    from distributed import LocalCluster

    for number, answer in ((300, "my dog died last week"), (301, "in a flat downtown")):
        (tmp_path / f"corpus/{number}_P").mkdir(parents=True)
        rows = dialogue("E: tell me something", answer, "E: i see")
        (tmp_path / f"corpus/{number}_P/{number}_TRANSCRIPT.csv").write_text(transcript_of(rows))

    def decisions(name, **options):
        assert {item["status"] for item in harken.replay(tmp_path / "corpus", tmp_path / name, **options)} == {
            "replayed"
        }
        turns = [turn for log in sorted((tmp_path / name).glob("*/turns.jsonl")) for turn in read_lines(log)]
        return [(turn["opportunity"]["label"], turn["action"], turn["distractors"], turn["reply"]) for turn in turns]

    alone = decisions("alone")
    assert decisions("jobs", jobs=2) == alone
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        assert decisions("cluster", scheduler=cluster.scheduler_address) == alone
