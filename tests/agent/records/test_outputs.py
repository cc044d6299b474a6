import csv
import json
import os
from pathlib import Path

import jsonschema
import pytest
from pympi.Elan import Eaf
from pympi.Praat import TextGrid

from agent.records.agreement import ReferenceAgreement
from agent.records.reading import read_run
from agent.records.turn_record import TurnRecord
from agent.replay.batch import replay_all
from perception.recordings.sources import find_sources
from perception.recordings.transcripts import read_transcript
from tests.support import dialogue, read_lines, stand_in_models, transcript_of

FORMULA = '=HYPERLINK("x") i lost my café'
MARKUP = "<script>alert(1)</script> & {{ 7 * 7 }}"
SCHEMA = json.loads((Path(__file__).parents[3] / "docs/turn.schema.json").read_text())


def make_run(folder, name, overrides=None, wording="That is about"):
    (folder / "300_P").mkdir(exist_ok=True)
    rows = dialogue("E: how are you", FORMULA, "E: oh no", "i won a cup", "E: i see", "in town", "E: what else")
    (folder / "300_P/300_TRANSCRIPT.csv").write_text(transcript_of(rows), encoding="utf-8")
    list(replay_all(stand_in_models(overrides), find_sources([folder / "300_P"]), folder / name, False, 1, None))
    log = folder / name / "300/turns.jsonl"
    log.write_text(log.read_text().replace("in town", MARKUP).replace("That is about", wording))
    return folder / name


@pytest.fixture
def run(tmp_path):
    return make_run(tmp_path, "run")


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_published_schema_is_the_records_own_and_real_logs_meet_it(harken, sample_run):
    assert TurnRecord.model_json_schema(mode="serialization") == SCHEMA
    for record in [*read_lines(sample_run / "900/turns.jsonl"), harken.respond("I want to kill myself.")]:
        jsonschema.validate(record, SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(record | {"action": "shrug"}, SCHEMA)


def test_agreement_is_taken_at_instance_ends(run):
    agreement = ReferenceAgreement.of(read_run(run))
    assert agreement.confusion.counts == [[1, 0, 0], [0, 0, 0], [0, 1, 1]]
    assert [item.text for item in agreement.disagreements] == ["i won a cup"]


def test_the_report_stands_alone_and_keeps_words_as_text(harken, run):
    page = harken.report(run).read_text(encoding="utf-8")
    for expected in ("open-loop", "0.67</b> micro-F1", "n = 3", "0.61", "<mark>café</mark>", "&lt;script&gt;", "7 * 7"):
        assert expected in page
    assert not any(text in page for text in ("<script", "http:", "https:", "src="))


def test_the_report_compares_two_runs(harken, run, tmp_path):
    other = make_run(tmp_path, "other", {"reply.alpha": 0}, "This concerns")
    page = harken.report(run, compare=other).read_text(encoding="utf-8")
    for expected in ("same on 3 of the 3 turns", "reply.alpha", "or reply (2)", "This concerns the cup"):
        assert expected in page


def test_the_report_replaces_only_a_report(harken, run):
    assert harken.report(run) == harken.report(run)
    with pytest.raises(ValueError, match="is not a report"):
        harken.report(run, run / "300/turns.jsonl")


def test_a_log_torn_by_a_crash_opens_and_a_newer_one_is_refused(run):
    log = run / "300/turns.jsonl"
    log.write_text(log.read_text()[:-40])
    assert len(read_run(run)[0].turns) == 2
    log.write_text('{"schema": 2}\n')
    with pytest.raises(ValueError, match="newer Harken"):
        read_run(run)


def test_the_table_has_a_row_a_turn_and_no_formula(harken, run):
    (path,) = harken.export(run)
    first, _, last = rows_of(path)
    assert first["text"] == f"'{FORMULA}"
    assert (first["p_negative"], first["reference_label"], first["causes"]) == ("0.96", "negative", "café")
    assert (last["text"], last["reply"]) == (MARKUP, "")
    with pytest.raises(ValueError, match="already exists"):
        harken.export(run)


def test_an_exported_transcript_reads_back(harken, run):
    (path,) = harken.export(run, format="transcript")
    first = read_transcript(path, path.name, 100).participant[0]
    assert (path.name, first.start_s, first.end_s, first.text) == ("300_TRANSCRIPT.csv", 4, 6, FORMULA)


def test_tiers_open_with_their_times_and_words(harken, run):
    (elan,), (praat,) = harken.export(run, format="elan"), harken.export(run, format="praat")
    spans = Eaf(str(elan)).get_annotation_data_for_tier("participant")
    assert (spans[0], spans[2][2]) == ((4000, 6000, FORMULA), MARKUP)
    grid = TextGrid(str(praat))
    assert (4, 6, "negative") in grid.get_tier("verdict").get_intervals()
    assert '"=HYPERLINK(""x"") i lost my café"' in praat.read_text(encoding="utf-8")


def test_rating_sheets_are_blind_and_the_key_unblinds_them(harken, run, tmp_path):
    key, sheet = harken.export(run, format="ab", compare=make_run(tmp_path, "other", wording="This concerns"))
    assert not any(clue in sheet.read_text(encoding="utf-8") for clue in ("run", "other", "300"))
    assert len(rows_of(sheet)) == 2
    for item, answer in zip(rows_of(sheet), rows_of(key), strict=True):
        assert ("That is about" in item["reply_a"]) == (answer["reply_a"] == "first run")
        assert ("That is about" in item["reply_b"]) == (answer["reply_b"] == "first run")


def test_against_the_corpus_no_capital_gives_harken_away(harken, run):
    _, sheet = harken.export(run, format="ab")
    assert all((row["reply_a"] + row["reply_b"]).islower() for row in rows_of(sheet))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permission bits")
def test_only_the_owner_can_read_what_was_said(harken, run):
    harken.report(run)
    harken.export(run, format="elan")
    assert {path.stat().st_mode & 0o077 for path in run.rglob("*")} == {0}
