"""A REFI-QDA 1.0 project: a text and a case for each participant, with the topics already coded."""

import io
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement
from zipfile import ZIP_DEFLATED, ZipFile

import agent
from agent.records.conversation import one_line
from agent.records.log import now, replace_whole
from agent.records.reading import LoggedInterview
from agent.records.transcripts import plain_text

NAMESPACE = "urn:QDA-XML:project:1.0"
PROJECT = "project.qde"
ORIGIN = "Harken"
VARIABLES = ("participant", "condition", "ended", "external_id")


def write_project(interviews: Sequence[LoggedInterview], path: Path) -> None:
    made = {"creatingUser": _guid("user"), "creationDateTime": now()}
    project = Element("Project", name=one_line(path.stem), origin=f"{ORIGIN} {agent.__version__}")
    project.attrib |= {"creatingUserGUID": made["creatingUser"], "creationDateTime": made["creationDateTime"]}
    SubElement(SubElement(project, "Users"), "User", guid=_guid("user"), name=ORIGIN)
    texts = {interview.id: plain_text(interview) for interview in interviews}
    if topics := dict.fromkeys(topic for _, places in texts.values() for topic, _, _ in places):
        codes = SubElement(SubElement(project, "CodeBook"), "Codes")
        for topic in topics:
            SubElement(codes, "Code", guid=_guid("code", topic), name=one_line(topic), isCodable="true")
    variables, cases, sources = (SubElement(project, part) for part in ("Variables", "Cases", "Sources"))
    for name in VARIABLES:
        SubElement(variables, "Variable", guid=_guid("variable", name), name=name, typeOfVariable="Text")
    for interview in interviews:
        cases.append(_case(interview))
        sources.append(_source(interview, texts[interview.id][1], made))
    files = {f"sources/{_guid('source', name)}.txt": text.encode() for name, (text, _) in texts.items()}
    path.write_bytes(_packed(project, files))


def remove_from_project(path: Path, interview: str) -> None:
    with ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    project = ElementTree.fromstring(files.pop(PROJECT, b"<none/>"))
    if not project.get("origin", "").startswith(ORIGIN):
        raise ValueError(f"{path} has been saved by another program")
    if files.pop(f"sources/{_guid('source', interview)}.txt", None) is None:
        return
    theirs = {_guid(kind, interview) for kind in ("source", "case")}
    for parent in list(project.iter()):
        parent.tag = parent.tag.removeprefix(f"{{{NAMESPACE}}}")
        parent[:] = [part for part in parent if part.get("guid") not in theirs]
    replace_whole(path.resolve(), _packed(project, files)) if files else path.unlink()


def _case(interview: LoggedInterview) -> Element:
    case = Element("Case", guid=_guid("case", interview.id), name=one_line(interview.participant))
    values = (interview.participant, interview.condition, interview.how_it_ended, interview.external_id)
    for name, value in zip(VARIABLES, values, strict=True):
        if value:
            holder = SubElement(case, "VariableValue")
            SubElement(holder, "VariableRef", targetGUID=_guid("variable", name))
            SubElement(holder, "TextValue").text = one_line(value)
    SubElement(case, "SourceRef", targetGUID=_guid("source", interview.id))
    return case


def _source(interview: LoggedInterview, places: list[tuple[str, int, int]], made: dict[str, str]) -> Element:
    guid, name = _guid("source", interview.id), one_line(interview.participant)
    source = Element("TextSource", made, guid=guid, name=name, plainTextPath=f"internal://{guid}.txt")
    for topic, start, end in places:
        place = made | {"guid": _guid("selection", interview.id, start), "name": one_line(topic)}
        selection = SubElement(source, "PlainTextSelection", place, startPosition=str(start), endPosition=str(end))
        coding = SubElement(selection, "Coding", made, guid=_guid("coding", interview.id, start))
        SubElement(coding, "CodeRef", targetGUID=_guid("code", topic))
    return source


def _packed(project: Element, files: Mapping[str, bytes]) -> bytes:
    project.set("xmlns", NAMESPACE)
    with ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr(PROJECT, ElementTree.tostring(project, "utf-8", xml_declaration=True))
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def _guid(*parts: object) -> str:
    """It follows from the name, so that a withdrawal can find it."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, " ".join(map(str, (ORIGIN, *parts)))))
