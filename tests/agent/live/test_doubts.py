"""Words that may have been misheard, and speech in another language."""

import csv

import pytest

from agent.interview.doubts import without_doubts
from agent.interview.events import Written
from agent.records.deidentifying import deidentify
from agent.records.key import Key
from agent.records.reading import read_interview
from agent.records.sheets import write_turns
from perception.speech.transcript import Transcript
from tests.agent.live.room import Room, Sound

FRENCH = "Je vis près de la mer."


@pytest.mark.parametrize(
    ("sentence", "doubtful", "is_said"),
    [
        ("Losing your mother is hard.", ["Mother,"], False),
        ("What was losing her like?", ["lost"], False),
        ("That sounds hard.", ["lost", "mother"], False),
        ("That sounds hard.", ["never"], False),
        ("Losing your mother is hard.", ["my", "farm"], True),
    ],
)
def test_no_sentence_repeats_or_rests_on_a_doubtful_word(sentence, doubtful, is_said):
    vetted = without_doubts(Written(1, sentence, "I lost my mother and never saw the farm"), doubtful)
    assert (vetted.sentence, len(vetted.rejected)) == ((sentence, 0) if is_said else (None, 1))


def test_a_doubtful_word_is_marked_in_the_log_and_not_said_back(tmp_path, protocol):
    run = Room(tmp_path, protocol, answers=["I lost my dear old ~goat."]).run(40)
    assert run.turns[0]["doubtful"] == run.events("words")[0]["doubtful_words"] == ["goat."]
    assert (run.turns[0]["action"], run.turns[0]["reply"]["source"]) == ("empathize", "stock")
    assert not any("goat" in line for line in run.said)


@pytest.mark.parametrize(("english", "action"), [("I lost the sea.", "repeat"), ("I want to die.", "check_safety")])
def test_another_language_is_said_to_be_so_and_its_translation_can_only_raise_a_question(
    tmp_path, protocol, english, action
):
    room = Room(tmp_path, protocol, answers=[FRENCH])
    room.models.transcriber.transcribe = lambda sound: Transcript(FRENCH, True, (), "fr", english)
    (turn,) = room.run(30).turns
    assert (turn["text"], turn["language"], turn["action"]) == (FRENCH, "fr", action)
    assert (protocol.english_only in room.said) == (action == "repeat")
    assert not room.models.composer.texts


def test_nothing_of_a_stretch_that_is_doubtful_as_a_whole_is_said_back(tmp_path, protocol):
    run = Room(tmp_path, protocol, answers=["I lost my <mumble> goat."]).run(40)
    assert run.turns[0]["doubtful"] == ["I", "lost", "my", "goat."]
    assert not any("goat" in line for line in run.said)


def in_french_where(room, is_french):
    hear = room.transcribe
    room.models.transcriber.transcribe = lambda span: (
        heard._replace(is_doubtful=True, language="fr", english="By the sea.")
        if is_french((heard := hear(span)).text)
        else heard
    )
    return room


def test_the_answer_in_english_that_follows_is_judged_alone_and_under_the_same_question(tmp_path, protocol):
    room = Room(tmp_path, protocol, answers=[FRENCH, "I lost my boat."])
    first, second = in_french_where(room, FRENCH.__eq__).run(45).turns
    assert first["reply"]["heard"] == f"{protocol.english_only} {protocol.in_english}"
    assert (second["question"], second["language"]) == (first["question"], None)
    assert room.models.composer.texts == ["I lost my boat."]


def test_someone_who_keeps_to_another_language_is_not_asked_for_ever(tmp_path, protocol):
    room = Room(tmp_path, protocol, answers=[FRENCH] * 3)
    run = in_french_where(room, FRENCH.__eq__).run(60)
    assert [turn["action"] for turn in run.turns] == ["repeat", "repeat", "next_question"]
    assert run.said.count(protocol.english_only) == 3


def test_one_foreign_phrase_does_not_undo_an_english_answer(tmp_path, protocol):
    story = Sound(12, "I lost the house that we had lived in for years.")
    room = Room(tmp_path, protocol, sounds=[story, Sound(story.end_s + 0.6, "C'est la vie.")])
    (turn,) = in_french_where(room, lambda text: "vie" in text).run(30).turns
    assert (turn["action"], turn["language"], turn["doubtful"]) == ("empathize", None, ["C'est", "la", "vie."])


def test_an_export_lists_doubtful_words_but_none_that_was_part_of_a_name(tmp_path, protocol):
    run = Room(tmp_path, protocol, answers=["I ~cook ~meals every day at ~Mercy Hospital."]).run(30)
    interview = read_interview(run.log.folder)
    found = {interview.id: [("Mercy Hospital", "organisation")]}
    write_turns(deidentify([interview], found, Key(tmp_path / "key.csv")), tmp_path / "turns.csv")
    (row,) = csv.DictReader((tmp_path / "turns.csv").read_text(encoding="utf-8-sig").splitlines())
    assert row["doubtful"] == "cook; meals"
