"""What a researcher makes of a live study. The people and places are made up."""

import asyncio
import csv
import io
import re
import shutil
from types import SimpleNamespace
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import pytest
from docx import Document

from agent import Harken
from agent.records.deidentifying import identifiers_in
from agent.records.export import FORMATS
from agent.records.key import KEY_FILE, Key
from agent.study.plan import Study
from dialogue.identifiers.kinds import Identifier
from dialogue.identifiers.patterns import find_by_form
from dialogue.identifiers.replacing import Glossary, replace_all
from dialogue.text.words import Span
from tests.agent.live.browser import write_protocol
from tests.agent.live.lab import open_lab
from tests.agent.live.test_recruiting import join

ANSWERS = {
    "P001": ["My sister Priya Nair moved away and I lost my Tamsin", "ring me on 07700 900123 or ask priya <b>now</b>"],
    "P002": ["I take the trumpet to Leeds on most days", "Quill helps me with the trumpet"],
}
FOLLOWED_UP = "I go to work on most days and see friends"
LINE = "Thank you for telling me about Priya."
NAMES = {"Priya Nair": "person", "Tamsin": "person", "Leeds": "place"}
EXPORTS = [kind for kind in FORMATS if kind != "ab"]


async def hold_study(out):
    study = Study.create(out, 2, ["none", "focused"], 2)
    plan = study.plan
    plan.links[0].condition, plan.links[1].condition = "focused", "none"
    study.save(plan)
    address = Harken().open_study(out)["address"].rpartition("/")[2]
    protocol = write_protocol(out.parent, ["How have you been?", "And what else?"])
    async with open_lab(out, {"interview.protocol": protocol, "study.equal_pause_s": 0}) as lab:
        operator = await lab.operator()
        for participant, (first, second) in ANSWERS.items():
            visitor = await join(lab, link=f"{address}?PROLIFIC_PID=platform{participant}")
            await visitor.answer(first)
            if participant == "P001":
                await operator.send("say", interview=visitor.name, text=LINE)
                await operator.event("played", by="operator")
                await visitor.answer(FOLLOWED_UP)
            await visitor.send("typed", text=second)
            await visitor.expect("ended", how="completed")
    Harken().correct(out, 1, "positive", participant="P001")


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    asyncio.run(hold_study(out := tmp_path_factory.mktemp("held") / "study"))
    return out


@pytest.fixture
def study(held, tmp_path):
    return shutil.copytree(held, tmp_path / "study")


@pytest.fixture
def analyst():
    def find(text):
        return [Identifier(Span(*hit.span()), NAMES[hit[0]]) for hit in re.finditer("|".join(NAMES), text)]

    analyst = Harken()
    analyst._models.names = SimpleNamespace(find=find)
    return analyst


def rows_of(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def words_in(folder):
    """Inside Word files and projects too."""
    data = b""
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        if is_zipfile(path):
            with ZipFile(io.BytesIO(path.read_bytes())) as archive:
                data += b"".join(map(archive.read, archive.namelist()))
        data += b"" if is_zipfile(path) else path.read_bytes()
    return data.decode(errors="replace").lower()


def project_of(path):
    with ZipFile(path) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    project = ElementTree.fromstring(files.pop("project.qde"))
    guids = [part.get("guid") for part in project.iter() if part.get("guid")]
    assert len(guids) == len(set(guids))
    assert {part.get("targetGUID") for part in project.iter()} <= {None, *guids}
    sources = project.findall(".//{*}TextSource")
    assert {source.get("plainTextPath").replace("internal://", "sources/") for source in sources} == set(files)
    return {item.get("name"): (item, files[f"sources/{item.get('guid')}.txt"]) for item in sources}


def test_tables_say_whose_each_row_is_and_the_codebook_explains_every_column(analyst, study):
    (turns,), (people,) = analyst.export(study), analyst.export(study, format="participants")
    assert [(row["participant"], row["condition"], row["external_id"]) for row in rows_of(turns)] == [
        *[("P001", "focused", "platformP001")] * 3,
        *[("P002", "none", "platformP002")] * 2,
    ]
    first, second = (row["topic"] for row in rows_of(turns)[-2:])
    assert [row["topics"] for row in rows_of(people)] == [f"{first}; {second}"] * 2
    for table in (turns, people):
        codebook = {row["column"]: row for row in rows_of(table.with_stem(f"{table.stem}_codebook"))}
        assert list(codebook) == list(rows_of(table)[0])
        assert all(row["type"] and row["meaning"] for row in codebook.values())
    assert f"{second} = And what else?" in codebook["topics"]["values"]


def test_transcripts_are_named_by_participant_and_say_who_spoke(analyst, study):
    (text, _), (word, _) = analyst.export(study, format="txt"), analyst.export(study, format="docx")
    assert (text.name, word.name) == ("P001.txt", "P001.docx")
    paragraphs = text.read_text(encoding="utf-8").strip().split("\n\n")
    assert [paragraph.text for paragraph in Document(word).paragraphs] == paragraphs
    spoken = [paragraph.split(": ", 1) for paragraph in paragraphs[1:] if not paragraph.startswith("[Topic")]
    first, last = (["P001", answer] for answer in ANSWERS["P001"])
    assert [line for line in spoken if line[0] != "Harken"] == [first, ["Operator", LINE], ["P001", FOLLOWED_UP], last]
    assert spoken[spoken.index(first) - 1][1].endswith("How have you been?")


def test_a_project_codes_each_topic_from_its_question_to_its_answers(analyst, study):
    sources = project_of(*analyst.export(study, format="qdpx"))
    assert list(sources) == ["P001", "P002"]
    source, text = sources["P002"]
    coded = [text[int(part.get("startPosition")) : int(part.get("endPosition"))] for part in source]
    for passage, question, answer in zip(coded, ("you been?", "what else?"), ANSWERS["P002"], strict=True):
        assert f"{question}\n\nP002: {answer}" in passage


def test_no_deidentified_format_holds_a_name_a_number_or_the_platforms_id(analyst, study):
    for kind in EXPORTS:
        analyst.export(study, format=kind, deidentify=True)
    assert not re.findall(r"priya|\bnair|tamsin|leeds|900123|platformp", words_in(study / "deidentified"))
    key = {row["text"]: row["placeholder"] for row in rows_of(study / KEY_FILE)}
    transcript = (study / "deidentified/P001.txt").read_text(encoding="utf-8")
    assert f"Operator: Thank you for telling me about {key['Priya Nair']}." in transcript
    assert f"ring me on [Phone 1] or ask {key['Priya Nair']}" in transcript
    assert key["Tamsin"] in rows_of(study / "deidentified/turns.csv")[0]["reply"]
    with pytest.raises(ValueError, match="would be shared"):
        analyst.export(study, study, deidentify=True)


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_a_corrected_key_is_obeyed_and_kept(analyst, study, delimiter, encoding):
    rows = ["Participant,Text,Kind,Placeholder,Note", ",Leeds,place,keep,", "p002,Quill,person,[their tutor],café", ""]
    (study / KEY_FILE).write_bytes("\r\n".join(rows).replace(",", delimiter).encode(encoding))
    _, path = analyst.export(study, format="txt", deidentify=True)
    assert all(words in path.read_text(encoding="utf-8") for words in ("to Leeds", "[their tutor] helps"))
    assert rows_of(study / KEY_FILE)[1]["note"] == "café"


def test_a_broken_key_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "key.csv").write_text("participant,text,kind,placeholder\nP001,Leeds, Yorkshire,place,x\n")
    with pytest.raises(ValueError, match="line 2: it has more cells"):
        Key(path)


def test_withdrawal_reaches_every_format_and_the_key(analyst, study, tmp_path):
    for kind in EXPORTS:
        analyst.export(study, tmp_path / "plain", format=kind)
        analyst.export(study, format=kind, deidentify=True, key=tmp_path / "key.csv")
    assert analyst.withdraw(study, "platformP001")["left"] == []
    left = words_in(tmp_path)
    assert not [word for word in ("priya", "tamsin", "my sister", "900123", "platformp001") if word in left]
    for folder in (tmp_path / "plain", study / "deidentified"):
        assert "trumpet" in project_of(folder / "interviews.qdpx")["P002"][1]
        assert {path.name for path in folder.glob("P00*")} == {"P002.txt", "P002.docx"}
    assert [row["text"] for row in rows_of(tmp_path / "key.csv")] == ["Leeds"]


def test_withdrawal_spares_another_studys_transcript_of_the_same_name(analyst, study):
    path, _ = analyst.export(study, format="txt")
    path.write_text("P001 (interview 20200101-000000-abcdef)\n")
    analyst.withdraw(study, "P001")
    assert path.exists()


def test_the_report_of_a_study_compares_its_arms_and_shows_what_the_operator_did(analyst, study):
    page = analyst.report(study).read_text(encoding="utf-8")
    text = " ".join(re.sub("<[^>]+>", " ", page).split())
    for expected in ("P001, condition focused", "Corrected to positive", LINE, "Participants none focused Began 1 1"):
        assert expected in text
    assert "Empathy delivered 0.0 1.0" in text
    assert "recorded interviewer" not in text.lower()
    assert "&lt;b&gt;now" in page
    analyst.withdraw(study, "P002")
    assert "<td>Withdrew</td><td>1</td><td>0</td>" in analyst.report(study).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("call +44 (0)20 7946 0958 today", ["+44 (0)20 7946 0958"]),
        ("it's oh seven seven double oh nine one two three", ["oh seven seven double oh nine one two three"]),
        ("i live at forty two mill pond road now", ["forty two mill pond road"]),
        ("Flat 3, 12 High Street, LS1 4AB", ["Flat 3, 12 High Street", "LS1 4AB"]),
        ("jo dot bloggs at example dot com", ["jo dot bloggs at example dot com"]),
        ("two hours down the road, in 2019, 2020 and 2021, for 1 000 000", []),
    ],
)
def test_numbers_and_addresses_are_found_as_typed_and_as_spoken(text, found):
    assert [span.of(text) for span, _ in find_by_form(text)] == found


def test_a_name_that_is_an_everyday_word_is_told_by_its_capital():
    names = Glossary([("Will", "[Person 1]")])
    assert replace_all("I hope Will's dog will come", names) == "I hope [Person 1]'s dog will come"
    assert replace_all("i saw will", names) == "i saw [Person 1]"


def test_the_model_finds_names_in_any_case_and_past_its_window(models):
    said = "My brother Daniel works for Microsoft in Chicago"
    for text in (said, said.lower(), said.upper(), "and so it went on. " * 45 + said):
        found = [span.of(text).lower() for span, _ in identifiers_in(text, models.names.find)]
        assert found == ["daniel", "microsoft", "chicago"]
