"""Made-up interviews with the corpus's quirks, replayed with stand-in models."""

import io
import json
import shutil
import tarfile
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import savemat

from agent.commands.sample import write_wav
from agent.lab.experiment.audit import audit_corpus, describe_audit
from agent.replay import batch, evidence
from agent.replay.batch import replay_all
from perception.recordings import containers
from perception.recordings.face_features import COLUMNS_BY_KIND
from perception.recordings.sources import find_sources
from tests.agent.replay.mortal_worker import replay_or_die
from tests.support import RATE, dialogue, quiet, read_lines, stand_in_models, transcript_of

ROWS = dialogue("E: how are you", "i lost my job", "E: that sucks", "E: where do you live", "in town", "E: i see")
RECOGNISED = "Start_Time,End_Time,Text,Confidence\n4,6,I lost my job,0.9\n13,15, in town,\n30,33,goodbye,0.8\n"


def woz(parent, number=300, rows=ROWS, audio=None):
    folder = parent / f"{number}_P"
    folder.mkdir(parents=True)
    (folder / f"{number}_TRANSCRIPT.csv").write_bytes(transcript_of(rows).encode())
    write_wav(folder / f"{number}_AUDIO.wav", quiet(20, 0.1) if audio is None else audio)
    return folder


def edaic(parent, number=300):
    folder = parent / "unpacked" / f"{number}_P"
    (folder / "features").mkdir(parents=True)
    (folder / f"{number}_Transcript.csv").write_text(RECOGNISED)
    write_wav(folder / f"{number}_AUDIO.wav", quiet(20, 0.1))
    savemat(folder / f"features/{number}_CNN_ResNet.mat", {"feature": np.ones((240, 2048), np.float32)})
    archive = shutil.make_archive(parent / f"{number}_P", "gztar", folder.parent, folder.name)
    shutil.rmtree(folder.parent)
    return parent / archive


@pytest.fixture
def replay(tmp_path):
    def replay(*paths, models=None, out="out"):
        sources = find_sources(paths, tmp_path / out)
        return list(replay_all(models or stand_in_models(), sources, tmp_path / out, False, 1, None))

    return replay


def decisions(folder):
    return [turn | {"timings_ms": None} for turn in read_lines(folder / "turns.jsonl")]


@pytest.mark.parametrize("packing", ["zip at the root", "zip in a folder", "gztar in a folder"])
def test_an_archive_gives_what_its_folder_gives(tmp_path, replay, packing):
    folder = woz(tmp_path / "plain")
    (folder / "._300_TRANSCRIPT.csv").write_bytes(b"\0\5\26\7")
    place = (folder,) if packing.endswith("root") else (folder.parent, folder.name)
    shutil.make_archive(tmp_path / "packed/300_P", packing.split()[0], *place)
    (tmp_path / "packed/documents.zip").write_bytes(b"")
    (tmp_path / "packed/train_split.csv").write_text("Participant_ID\n300\n")
    replay(folder, out="one")
    assert [outcome.status for outcome in replay(tmp_path / "packed", out="other")] == ["replayed"]
    turns = decisions(tmp_path / "one/300")
    assert turns == decisions(tmp_path / "other/300")
    assert [turn["reference"]["label"] for turn in turns] == ["negative", "none"]
    assert turns[0]["modalities"] == {"text": True, "audio": True, "face": False}


def test_only_needed_members_are_unpacked_and_never_by_their_own_path(tmp_path):
    with tarfile.open(tmp_path / "300_P.tar.gz", "w:gz") as tar:
        for name in ("../../300_TRANSCRIPT.csv", "300_COVAREP.csv"):
            member = tarfile.TarInfo(name)
            member.size = 2
            tar.addfile(member, io.BytesIO(b"ab"))
        link = tarfile.TarInfo("300_AUDIO.wav")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "private")
        tar.addfile(link)
    containers.gather(tmp_path / "300_P.tar.gz", "300", ["transcript", "audio"], tmp_path / "a/b/scratch")
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if not path.is_dir()}
    assert files == {"300_P.tar.gz", "a/b/scratch/transcript"}


def test_input_past_a_limit_is_refused(tmp_path, replay):
    with zipfile.ZipFile(tmp_path / "301_P.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("301_TRANSCRIPT.csv", b" " * 20_000_001)
    woz(tmp_path, audio=quiet(40, 0.1))
    long, large = replay(tmp_path, models=stand_in_models({"replay.max_hours": 0.01}))
    assert "replay.max_hours" in long.error
    assert "limit of 20 MB" in large.error


def test_one_broken_interview_does_not_stop_the_rest(tmp_path, replay):
    whole = shutil.make_archive(tmp_path / "corpus/440_P", "zip", woz(tmp_path, 440))
    (tmp_path / whole).write_bytes((tmp_path / whole).read_bytes()[:5000])
    woz(tmp_path / "corpus", 441)
    broken, sound = replay(tmp_path / "corpus")
    assert "known to be truncated" in broken.error
    assert (sound.status, sound.turns) == ("replayed", 2)


def test_a_worker_that_dies_costs_only_its_own_interview(tmp_path, settings, monkeypatch):
    sources = find_sources([woz(tmp_path, number) for number in range(300, 305)], tmp_path / "out")
    monkeypatch.setattr(batch, "_replay_there", replay_or_die)
    models = SimpleNamespace(settings=settings, fetch=lambda: None)
    outcomes = list(replay_all(models, sources, tmp_path / "out", False, 2, None))
    (failed,) = [outcome for outcome in outcomes if not isinstance(outcome, str)]
    assert (failed.interview, failed.status) == ("301", "failed")
    assert sorted(outcome for outcome in outcomes if outcome is not failed) == ["300", "302", "303", "304"]


def test_a_run_resumes_and_never_overwrites_another(tmp_path, replay):
    for number in (300, 301):
        woz(tmp_path / "corpus", number)
    interrupted = stand_in_models()
    judge = interrupted.detector.judge

    def judge_until_interrupted(*arguments):
        if len(interrupted.detector.judged) == 3:
            raise KeyboardInterrupt
        return judge(*arguments)

    interrupted.detector.judge = judge_until_interrupted
    with pytest.raises(KeyboardInterrupt):
        replay(tmp_path / "corpus", models=interrupted)
    assert len(decisions(tmp_path / "out/301")) == 1
    assert [outcome.status for outcome in replay(tmp_path / "corpus")] == ["already done", "replayed"]
    before = decisions(tmp_path / "out/301")
    assert len(before) == 2
    assert all(
        "another --out" in outcome.error for outcome in replay(tmp_path / "corpus", models=stand_in_models({"seed": 1}))
    )
    assert decisions(tmp_path / "out/301") == before


def test_features_are_cached_by_content_and_settings(tmp_path, replay, monkeypatch):
    played, playback = [], evidence.Playback
    monkeypatch.setattr(evidence, "Playback", lambda *arguments: played.append(1) or playback(*arguments))
    cached = {"replay.cache": True, "cache": tmp_path / "cache"}
    replay(woz(tmp_path / "a"), models=stand_in_models(cached), out="first")
    replay(woz(tmp_path / "b"), models=stand_in_models(cached | {"reply.alpha": 1}), out="second")
    assert len(played) == 1
    assert decisions(tmp_path / "first/300") == decisions(tmp_path / "second/300")
    next((tmp_path / "cache").rglob("0.npz")).write_bytes(b"torn")
    replay(tmp_path / "a", models=stand_in_models(cached), out="mended")
    replay(tmp_path / "a", models=stand_in_models(cached | {"replay.turn_gap_s": 9}), out="other settings")
    replay(woz(tmp_path / "c", audio=quiet(20, 0.2)), models=stand_in_models(cached), out="other audio")
    assert len(played) == 4


def test_the_interviewers_voice_and_response_never_reach_the_detector(tmp_path, replay):
    shown = []
    for name, response, loudness in (("a", "that sucks", 0), ("b", "awesome", 0.5)):
        audio = quiet(10, 0.1)
        audio[int(5.5 * RATE) : 7 * RATE] += loudness * np.sin(np.arange(int(1.5 * RATE)))
        rows, models = [*ROWS[:2], (5.5, 7, "Ellie", response)], stand_in_models()
        replay(woz(tmp_path / name, rows=rows, audio=audio), models=models, out=f"out-{name}")
        shown.append((models.detector.judged, models.detector.signals[0].audio.tolist()))
        assert not models.detector.signals[0].has_audio[-1]
    assert shown[0] == shown[1]


def test_known_defects_are_mended_and_reported(tmp_path, replay):
    woz(tmp_path / "corpus", 321)
    late = dialogue("sorry wrong room", "E: no problem", start_s=292)
    woz(tmp_path / "corpus", 306, [(0, 0.5, "Participant", "is it on"), *ROWS, *late])
    woz(tmp_path / "corpus", 451, [row for row in ROWS if row[2] == "Participant"])
    interrupted, shifted, one_sided = replay(tmp_path / "corpus")
    assert [turn["text"] for turn in decisions(tmp_path / "out/306")] == ["i lost my job", "in town"]
    assert "interruption" in interrupted.notes[0]
    assert "set-up talk" in interrupted.notes[1]
    assert decisions(tmp_path / "out/321")[0]["start_s"] == 7.838
    assert "3.8379167" in shifted.notes[0]
    assert [turn["reference"] for turn in decisions(tmp_path / "out/451")] == [None, None]
    assert "stretches are unknown" in one_sided.notes[0]
    assert not json.loads((tmp_path / "out/451/interview.json").read_text())["replay"]["interviewer_masked"]


def test_edaic_alone_keeps_words_past_the_audio_and_feeds_no_foreign_face(tmp_path, replay):
    (outcome,) = replay(edaic(tmp_path, 600))
    turns = decisions(tmp_path / "out/600")
    assert [(turn["text"], *turn["modalities"].values()) for turn in turns] == [
        ("I lost my job", True, True, False),
        ("in town", True, True, False),
        ("goodbye", True, False, False),
    ]
    assert any("past the end" in note for note in outcome.notes)
    assert any("face is missing" in note for note in outcome.notes)


@pytest.mark.parametrize("order", [1, -1])
def test_the_two_releases_are_joined_by_number(tmp_path, replay, order):
    paths = [edaic(tmp_path / "extended"), woz(tmp_path / "woz")][::order]
    (outcome,) = replay(*paths, models=stand_in_models(face_kind="edaic-resnet"))
    turns = decisions(tmp_path / "out/300")
    assert [(turn["reference"]["label"], turn["modalities"]["face"]) for turn in turns] == [
        ("negative", True),
        ("none", False),
    ]
    assert "the face is missing after 8 s" in outcome.notes


@pytest.mark.parametrize("kind", ["clnf-au14-pose", "openface-au17-pose"])
def test_rows_where_tracking_failed_are_missing(tmp_path, replay, kind):
    def write(name, columns):
        lines = [", ".join(["frame", "timestamp", "confidence", "success", *columns])]
        for frame in range(600):
            success, value = (0, "0") if 240 < frame < 400 else (1, "-1.#IND") if frame >= 400 else (1, "0.5")
            lines.append(", ".join([str(frame), f"{frame / 30:.3f}", "0.9", str(success), *[value] * len(columns)]))
        (folder / name).write_text("\n".join(lines))

    folder, units = woz(tmp_path), [f"AU{name[2:]}" for name in COLUMNS_BY_KIND[kind][:-6]]
    write("300_CLNF_AUs.txt", [*units, "AU04_c"])
    write("300_CLNF_pose.txt", ["X", "Y", "Z", "Rx", "Ry", "Rz"])
    write("300_OpenFace2.1.0_Pose_gaze_AUs.csv", [*(f"pose_{a}{b}" for a in "TR" for b in "xyz"), *units])
    models = stand_in_models(face_kind=kind)
    replay(folder, models=models)
    assert [turn["modalities"]["face"] for turn in decisions(tmp_path / "out/300")] == [True, False]
    assert models.detector.signals[0].face.shape[1] == len(units) + 6


def test_crisis_and_close_are_logged_and_not_enacted(tmp_path, replay):
    rows = dialogue(
        *("E: how are you", "i want to kill myself", "E: why", "i lost hope", "E: what else", "i want to stop"),
        *("E: any news", "i won a prize"),
    )
    models = stand_in_models()
    replay(woz(tmp_path, rows=rows), models=models)
    assert [turn["action"] for turn in decisions(tmp_path / "out/300")] == ["crisis", "empathize", "close", "empathize"]
    assert models.composer.texts == ["i won a prize"]


def test_a_log_of_harkens_own_replays_from_its_words(tmp_path, replay):
    replay(woz(tmp_path / "corpus"), out="first")
    replay(tmp_path / "first", out="second")
    first, second = (
        [turn | {"modalities": None} for turn in decisions(tmp_path / run / "300")] for run in ("first", "second")
    )
    assert first == second
    assert "another --out" in replay(tmp_path / "first/300", out="first")[0].error


def test_the_audit_counts_instances_and_names_what_it_left_out(tmp_path, settings):
    woz(tmp_path, 300)
    woz(tmp_path, 301, [*ROWS, (20, 20.5, "Participant", "yes"), (21, 22, "Ellie", "cool")])
    edaic(tmp_path, 600)
    audit = audit_corpus(settings, [tmp_path])
    assert (audit["instances"], audit["people"]) == (4, 2)
    assert audit["shares"] == {"negative": 0.5, "positive": 0, "none": 0.5}
    assert audit["dropped_instances"] == {"under 1.5 s": 1}
    assert list(audit["excluded_interviews"]) == ["600"]
    assert audit["unmatched_lines"][0] == {"line": "how are you", "count": 2}
    assert "2,185" in describe_audit(audit)


def test_resuming_leaves_a_users_own_files_alone(tmp_path, replay):
    failing = stand_in_models()
    failing.composer = None
    assert replay(woz(tmp_path / "corpus"), models=failing)[0].status == "failed"
    (tmp_path / "out/300/my ratings.csv").touch()
    assert "another --out" in replay(tmp_path / "corpus")[0].error
    (tmp_path / "out/300/my ratings.csv").unlink()
    assert replay(tmp_path / "corpus")[0].status == "replayed"


def test_one_word_in_a_quiet_room_is_not_amplified(tmp_path, replay):
    audio = quiet(60)
    audio[4 * RATE : int(4.4 * RATE)] = quiet(0.4, 0.15)
    assert not any("quiet" in note for note in replay(woz(tmp_path / "corpus", audio=audio))[0].notes)
