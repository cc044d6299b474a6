import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perception.recordings.exchanges import as_one, group_turns, place_turns
from perception.recordings.formats.table import COLUMNS, strip_markup
from perception.recordings.tables import find_table
from perception.recordings.transcripts import Utterance, read_transcript
from perception.recordings.wizard import WizardPhrases, response_label
from tests.support import dialogue, transcript_of

TEXT = transcript_of([(1.5, 2.25, "Ellie", "how_are3 (how are you)"), (3.125, 1004.5, "Participant", "at the café")])


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_transcript(tmp_path / "t.csv", "t.csv", max_s=3600)

    return read


@pytest.fixture(scope="module")
def wizard(settings):
    return WizardPhrases(settings.load_phrases())


@pytest.mark.parametrize(
    "saved",
    [
        TEXT,
        TEXT.replace("\t", ","),
        TEXT.replace("\t", ";").replace(".", ","),
        TEXT.replace("\t", ";").replace(".", ",").replace("1004", "1.004"),
        "\n".join('"' + line.replace(".", ",").replace("\t", '","') + '"' for line in TEXT.splitlines()),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        TEXT.replace("start_time", "Start Time").replace("Ellie", "ELLIE").replace("Participant", "participant "),
        TEXT.replace("\r\n", "\r\n\t\t\t\r\n\r\n"),
        TEXT.replace("\r\n", "\t\t\r"),
        "sep=;\nInterview 300, week one\n\n" + TEXT.replace("\t", ";"),
        "\n".join("\t".join(reversed(line.split("\t"))) for line in TEXT.splitlines()),
    ],
    ids=lambda saved: "",
)
def test_a_transcript_reads_the_same_however_it_was_saved(read, saved):
    transcript = read(saved)
    assert transcript.interviewer == [Utterance(1.5, 2.25, "how are you")]
    assert transcript.participant == [Utterance(3.125, 1004.5, "at the café")]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("", "no header row"),
        (TEXT.partition("\n")[2], "no header row"),
        (TEXT.replace("3.125", "soon"), "line 3: 'soon' is not a time"),
        (TEXT.replace("3.125", "nan"), "line 3: 'nan' is not a time"),
        (TEXT.replace("1004.5", "1004500"), "line 3: the time .* past the limit"),
        (TEXT + "5\t6\tNurse\thello", "not plain who the interviewer is; the speakers are Ellie.*Nurse"),
        (TEXT.replace("café", "caf").replace("at", "can’t").encode("mac_roman"), "line 3: its encoding is not"),
        (TEXT.replace("café", "устал").encode("cp1251"), "line 3: its encoding is not"),
        (TEXT.encode() + b"\xe9", "line 3: its encoding is not"),
        (TEXT.replace("at the", "(" * 400_000), "line 3: its text is over the limit"),
        (TEXT.replace("\t", ",").replace(".", ","), "line 2: it has more cells"),
        (b"PK\x03\x04rest", "workbook"),
    ],
    ids=lambda value: "",
)
def test_what_cannot_be_read_is_named(read, saved, message):
    with pytest.raises(ValueError, match=message):
        read(saved)


def test_a_stray_quote_swallows_no_rows(read):
    transcript = read(transcript_of(dialogue('"she said', "go home", 'and left"')))
    assert len(transcript.participant) == 3


@pytest.mark.parametrize("delimiter", "\t,;")
def test_a_quoted_cell_keeps_all_its_lines(read, delimiter):
    lines = [f"{year}, 2 jobs, 3 moves, and worse" for year in range(2000, 2020)]
    rows = [("start", "end", "speaker", "text"), ("00:05.4", "01:07", "Participant", '"' + "\n".join(lines) + '"')]
    assert read("\n".join(map(delimiter.join, rows))).participant == [Utterance(5.4, 67, " ".join(lines))]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("some people <peop> xxx are <laughter> nice [laughter] xxxx", "some people are nice"),
        ("<sync.", ""),
        ("[syncing]", ""),
        ("scrubbed_entry", ""),
        ("yes (sort of)", "yes (sort of)"),
        ("i sleep <4 hours and want to die and drink >6 beers",) * 2,
        ("i wrote [i want to die] and <not for the first time>",) * 2,
    ],
)
def test_markup_is_not_speech(text, said):
    assert strip_markup(text, tagged=False) == said


def test_a_recognisers_backward_times_are_repaired_and_keep_their_order(read):
    transcript = read("Start_Time,End_Time,Text,Confidence\n10,12,one,0.9\n3,15,two,\n20,18,three,0.5\n")
    assert transcript.participant == [Utterance(10, 12, "one"), Utterance(12, 15, "two"), Utterance(15, 18, "three")]
    assert not transcript.has_speakers
    assert "2 rows" in transcript.notes[0]


@settings(derandomize=True, deadline=None)
@given(st.text('\t,;"\n\r1.a \0é'))
def test_any_text_is_read_or_refused(body):
    try:
        table = find_table(TEXT + body, "t.csv", COLUMNS, ("start", "end", "text"), "text")
    except ValueError as error:
        assert "t.csv" in str(error)
    else:
        assert table.rows[0][1]["start"] == "1.5"


@pytest.mark.parametrize(
    ("response", "label"),
    [
        (["i'm sorry to hear that"], "negative"),
        (["oh no", "can you tell me about that"], "negative"),
        (["mhm", "that's great what do you do now"], "positive"),
        (["Nice! Where was that?"], "positive"),
        (["well that's so good to hear"], "positive"),
        (["um awesome"], "positive"),
        (["cool thanks"], "positive"),
        (["um mhm"], None),
        (["nice to meet you"], "none"),
        (["what is something cool you did"], "none"),
        (["were you away"], "none"),
        (["i see what you mean"], "none"),
        (["why did you move"], "none"),
        (["why"], None),
        (["okay", "can you tell me more about that"], None),
        (["uh huh"], None),
    ],
)
def test_the_wizards_response_gives_the_label(wizard, response, label):
    assert response_label([wizard.read(line) for line in response], is_last=False) == label


def test_turns_instances_questions_and_references(read, wizard):
    rows = dialogue(
        *("E: how are you", "bad", "really bad", "E: why", "i lost my job", "E: i'm sorry what do you do for fun"),
        *("chess", "E: mhm", "and golf", "E: okay"),
    )
    transcript = read(transcript_of([*rows, (5, 5.5, "Ellie", "mhm")]))
    turns = [as_one(rows) for rows in group_turns(transcript, wizard, 2)]
    assert [
        (item.turn.text, item.question, item.label, item.ends_instance)
        for item in place_turns(turns, transcript, wizard)
    ] == [
        ("bad really bad", "how are you", None, False),
        ("i lost my job", "why", "negative", True),
        ("chess", "what do you do for fun", None, False),
        ("and golf", "what do you do for fun", "none", True),
    ]


def exchanges_of(transcript, wizard):
    turns = [as_one(rows) for rows in group_turns(transcript, wizard, 2)]
    return [(item.turn.text, item.label, item.ends_instance) for item in place_turns(turns, transcript, wizard)]


def test_sympathy_for_a_scrubbed_answer_is_not_credited_to_the_one_before(read, wizard):
    rows = dialogue("E: where are you from", "ohio", "E: what do you regret", "scrubbed_entry", "E: i'm sorry")
    assert exchanges_of(read(transcript_of(rows)), wizard) == [("ohio", "none", True)]


def test_nothing_carries_across_an_interruption(read, wizard):
    transcript = read(transcript_of([*dialogue("E: how are you", "fine"), *dialogue("i won", "E: cool", start_s=99)]))
    transcript.interruptions_s.append(7)
    assert exchanges_of(transcript, wizard) == [("fine", None, True), ("i won", "positive", True)]


def test_one_wild_end_time_does_not_move_the_rows_after_it(read):
    transcript = read("Start_Time,End_Time,Text\n15,1500,one\n20,25,two\n30,35,three\n")
    assert [(row.start_s, row.end_s) for row in transcript.participant] == [(15, 20), (20, 25), (30, 35)]
