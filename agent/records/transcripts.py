"""Transcripts for qualitative coding. Each paragraph begins with its speaker, which is how coding tools find them."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from docx import Document

from agent.records.conversation import Passage, clock, conversation, one_line
from agent.records.log import open_private
from agent.records.reading import LoggedInterview


class Section(NamedTuple):
    topic: str | None
    heading: str | None
    passages: list[Passage]


def title_of(interview: LoggedInterview) -> str:
    """It names the interview, so that a withdrawal can tell this file from another study's."""
    condition = f", condition {interview.condition}" if interview.condition else ""
    named = f" (interview {interview.id})" if interview.id != interview.participant else ""
    return one_line(f"{interview.participant}{condition}{named}")


def sections_of(interview: LoggedInterview) -> Iterator[Section]:
    for topic, group in groupby(conversation(interview), lambda passage: passage.topic):
        passages = list(group)
        start = f", from {clock(passages[0].start_s)}" if passages[0].start_s is not None else ""
        yield Section(topic, topic and f"[Topic {one_line(topic)}{start}]", passages)


def plain_text(interview: LoggedInterview) -> tuple[str, list[tuple[str, int, int]]]:
    """With each topic's place in it."""
    text, places = title_of(interview), []
    for topic, heading, passages in sections_of(interview):
        text += f"\n\n{heading}\n\n" if heading else "\n\n"
        start = len(text)
        text += "\n\n".join(f"{passage.speaker}: {passage.text}" for passage in passages)
        places += [(topic, start, len(text))] if topic else []
    return f"{text}\n", places


def write_text(interview: LoggedInterview, path: Path) -> None:
    with open_private(path, "w") as file:
        file.write(plain_text(interview)[0])


def write_word(interview: LoggedInterview, path: Path) -> None:
    document = Document()
    document.core_properties.author, document.core_properties.comments = "Harken", ""
    document.core_properties.identifier = interview.id
    document.add_heading(title_of(interview), 1)
    for _, heading, passages in sections_of(interview):
        if heading:
            document.add_heading(heading, 2)
        for passage in passages:
            paragraph = document.add_paragraph()
            paragraph.add_run(f"{passage.speaker}: ").bold = True
            paragraph.add_run(passage.text)
    document.save(str(path))
