"""One conversation, as each program saves it."""

import json

import docx
import pytest
from pympi.Elan import Eaf
from pympi.Praat import TextGrid

from perception.recordings.transcripts import read_transcript

ANN, BO = "Ann O'Neil (she/her)", "Bo Müller"
TALK = [
    (1, 4, ANN, "How have you been sleeping?"),
    (4, 9, BO, "The thing is: I sleep <4 hours & drink >6 beers."),
    (9, 62, ANN, "What happened last year?"),
    (62, 65, BO, "We last met at 10:30"),
]


def clock(seconds, mark="."):
    return f"00:{seconds // 60:02}:{seconds % 60:02}{mark}000"


def brief(seconds):
    return f"{seconds // 60}:{seconds % 60:02}"


def each(layout):
    return "".join(layout(number, *row) for number, row in enumerate(TALK, 1))


def escaped(text):
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


ZOOM = "WEBVTT\n\n" + each(lambda n, a, b, who, text: f"{n}\n{clock(a)} --> {clock(b)}\n{who}: {text}\n\n")
TEXTS = {
    "zoom.vtt": ZOOM,
    "no blank lines.vtt": ZOOM.replace("\n\n", "\n"),
    "double spaced.vtt": ZOOM.replace("\n", "\n\n"),
    "renamed.txt": ZOOM,
    "retyped.vtt": ZOOM.replace("O'Neil", "O’Neil", 1).replace("ü", "u\u0308", 1),
    "teams.vtt": "WEBVTT\n\nNOTE language: en\n\n"
    + each(
        lambda n, a, b, who, text: (
            f"9f-{n}/0\n0:{brief(a)}.0 --> 0:{brief(b)}.0 align:start\n"
            + f"<v {who}>{escaped(text)}</v>\n\n".replace(" been ", "\nbeen ")
        )
    ),
    "talk.srt": each(
        lambda n, a, b, who, text: f"{n}\n{clock(a, ',')} --> {clock(b, ',')}\n<i>[{who}]: {text}</i>\n\n"
    ),
    "whisperx.json": json.dumps(
        {"segments": [dict(zip(("start", "end", "speaker", "text"), r, strict=True)) for r in TALK]}
    ),
    "whisperx.tsv": "start\tend\tspeaker\ttext\n" + each(lambda n, a, b, who, text: f"{a}000\t{b}000\t{who}\t{text}\n"),
    "otter.txt": each(lambda n, a, b, who, text: f"{who}  {brief(a)}  \n{text}\n\n")
    + "Transcribed by https://otter.ai",
    "narrow.txt": each(lambda n, a, b, who, text: f"{who} {brief(a)}\n{text}\n"),
    "rev.txt": each(lambda n, a, b, who, text: f"{who} ({brief(a)}):\n{text}\n\n"),
    "stamped.txt": each(lambda n, a, b, who, text: f"[{clock(a)}] {who}: {text}\n"),
    "old teams.txt": each(lambda n, a, b, who, text: f"0:{brief(a)}.0 --> 0:{brief(b)}.0\n{who}\n{text}\n"),
}


def read(path, *interviewers):
    return read_transcript(path, path.name, 3600, interviewers)


def assert_is_the_talk(transcript, has_times=True):
    for rows, name in ((transcript.interviewer, ANN), (transcript.participant, BO)):
        assert [row.text for row in rows] == [text for _, _, who, text in TALK if who == name]
        assert not has_times or [row.start_s for row in rows] == [start for start, _, who, _ in TALK if who == name]
    assert transcript.has_times == has_times
    assert any(f"assumed that {ANN} is the interviewer" in note for note in transcript.notes)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
@pytest.mark.parametrize("name", TEXTS)
def test_each_text_format_gives_the_same_talk(tmp_path, name, encoding, newline):
    (tmp_path / name).write_text(TEXTS[name], encoding, newline=newline)
    assert_is_the_talk(read(tmp_path / name))


@pytest.mark.parametrize(
    "text",
    [
        "Week one\nDate: 3 May\n\n" + each(lambda n, a, b, who, text: f"{who}: {text}\n"),
        each(lambda n, a, b, who, text: f"[{who}] 14:0{n}:00\n{text}\n\n"),  # Zoom's captions give the time of day.
        "Speaker\tText\n" + each(lambda n, a, b, who, text: f"{who}\t{text}\n"),
    ],
)
def test_a_transcript_may_have_no_times(tmp_path, text):
    (tmp_path / "t.txt").write_text(text, "utf-8")
    assert_is_the_talk(read(tmp_path / "t.txt"), has_times=False)


def test_a_word_file_from_teams(tmp_path):
    document = docx.Document()
    for line in (
        "Talk-20240503_100000-Meeting Recording",
        "May 3, 2024, 10:00",
        "1m 5s",
        f"{ANN} started transcription",
    ):
        document.add_paragraph(line)
    for start, _, who, text in TALK:
        paragraph = document.add_paragraph()
        for run in (f"\n{who}   ", brief(start), f"\n{text}"):
            paragraph.add_run(run)
    document.add_paragraph(f"{ANN} stopped transcription")
    document.save(tmp_path / "t.docx")
    assert_is_the_talk(read(tmp_path / "t.docx"))


def test_elan_and_praat_have_a_tier_for_each_speaker(tmp_path):
    elan, praat = Eaf(), TextGrid(xmax=70)
    for name in (BO, ANN, "notes"):
        elan.add_tier(name)
        praat.add_tier(name)
    for start, end, who, text in [*TALK, (2, 3, "notes", "a door slams")]:
        elan.add_annotation(who, 1000 * start, 1000 * end, text)
        praat.get_tier(who).add_interval(start, end, text)
    elan.to_file(str(tmp_path / "t.eaf"))
    praat.to_file(str(tmp_path / "long.TextGrid"), codec="utf-16")
    praat.to_file(str(tmp_path / "short.TextGrid"), mode="short")
    for path in tmp_path.iterdir():
        assert_is_the_talk(transcript := read(path))
        assert "not taken for speech: notes" in transcript.notes[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.tsv", 'start\tend\ttext\n500\t2000\t"It was" hard.\n'),
        ("t.json", json.dumps({"text": "", "segments": [{"start": 0.5, "end": 2, "text": ' "It was" hard.'}]})),
        ("t.json", json.dumps({"transcription": [{"offsets": {"from": 500, "to": 2000}, "text": '"It was" hard.'}]})),
        ("t.json", json.dumps({"chunks": [{"timestamp": [0.5, 2], "text": '"It was" hard.'}]})),
        ("t.vtt", 'WEBVTT\n\n00:00.500 --> 00:02.000\n"It was" hard.\n'),
        ("t.txt", '[00:00.500 --> 00:02.000]  "It was" hard.\n'),
    ],
)
def test_whispers_formats(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (row,) = read(tmp_path / name).participant
    assert (row.start_s, row.end_s, row.text) == (0.5, 2, '"It was" hard.')


def test_bare_lines_are_joined_into_sentences(tmp_path):
    (tmp_path / "t.txt").write_text("Some days I want to\ngive up.\nThe thing is: I can't.\n")
    texts = [row.text for row in read(tmp_path / "t.txt").participant]
    assert texts == ["Some days I want to give up.", "The thing is: I can't."]


@pytest.mark.parametrize("name", ["t.txt", "t.json"])
def test_a_whole_interview_on_one_line_is_cut_between_sentences(tmp_path, name):
    text = " ".join(f"That was day {number} of the year." for number in range(2000))
    (tmp_path / name).write_text(json.dumps({"text": text}) if name == "t.json" else text)
    texts = [row.text for row in read(tmp_path / name).participant]
    assert " ".join(texts) == text
    assert all(len(passage) < 600 and passage.endswith("year.") for passage in texts)


@pytest.mark.parametrize(
    "cue", ["Ann: Are you all right?\nBo: No, not at all.", "<v Ann>Are you all right?<v Bo>No, not at all."]
)
def test_two_speakers_may_share_a_cue(tmp_path, cue):
    (tmp_path / "t.vtt").write_text(f"WEBVTT\n\n00:01.5 --> 00:05.4\n{cue}\n")
    (row,) = read(tmp_path / "t.vtt").participant
    assert (row.start_s, row.end_s, row.text) == (pytest.approx(3.6, abs=0.1), 5.4, "No, not at all.")


def test_the_user_says_who_the_interviewer_is(tmp_path):
    path = tmp_path / "t.vtt"
    path.write_text(ZOOM.replace("?", "."), "utf-8")
    with pytest.raises(ValueError, match=r"not plain who.*Ann O'Neil.*Bo Müller.*--interviewer NAME"):
        read(path)
    with pytest.raises(ValueError, match=r"nobody is called Cy.*Bo Müller"):
        read(path, "Cy")
    assert [row.start_s for row in read(path, "Cy", "bo").interviewer] == [4, 62]
    assert len(read(path, "nobody").participant) == 4


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.vtt", ZOOM.replace("00:00:09.000\n", "soon\n"), "line 8: .* is not two times"),
        ("t.csv", "start,end,speaker,text\n1,2,Ann,\n3,4,Bo,", "not plain who"),
        ("t.json", '{"segments": [', "not valid JSON"),
        ("t.json", '{"title": "talk"}', "not Whisper's JSON"),
        ("t.docx", "text", "damaged or locked Word file"),
        ("t.eaf", "<ANNOTATION_DOCUMENT", "not a whole ELAN file"),
        ("t.TextGrid", 'File type = "ooTextFile"', "not a whole TextGrid"),
        ("t.txt", "(" * 400_000, "over the limit of 20,000 characters"),
    ],
    ids=lambda value: value[:10],
)
def test_a_broken_file_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(tmp_path / name)
