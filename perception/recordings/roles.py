"""Says which of a recording's speakers is the interviewer."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from perception.recordings.cues import SENTENCE_BREAK, Cue

NOBODY = "nobody"
CORPUS_INTERVIEWERS = {"ellie", "agent", "harken"}
INTERVIEWER_TITLES = {"interviewer", "moderator", "researcher", "facilitator", "q"}
PARTICIPANT_TITLES = {"participant", "interviewee", "respondent"}
PLAINLY_MORE = 3  # Times as many questions for each word spoken.
NAMES_LISTED = 12


def find_interviewers(cues: Sequence[Cue], source: str, given: Sequence[str], notes: list[str]) -> set[str]:
    """`given` may also hold the interviewers of other recordings. What had to be assumed goes into `notes`."""
    speakers = list(dict.fromkeys(cue.speaker for cue in cues if cue.speaker))
    found = {speaker for name in given for speaker in _called(name, speakers)}
    if not found and NOBODY not in map(str.casefold, given):
        found = _by_title(speakers)
        if not found and len(speakers) > 1:
            if given:
                raise ValueError(f"{source}: nobody is called {' or '.join(given)}; {_listing(cues)}")
            if not (asker := _asker(cues)):
                raise ValueError(f"{source}: it is not plain who the interviewer is; {_listing(cues)}")
            notes.append(
                f"assumed that {asker} is the interviewer, as they ask the questions; if not, give --interviewer"
            )
            found = {asker}
        elif given and not found:
            notes.append("--interviewer was not used, as the speakers are not told apart")
    others = [speaker for speaker in speakers if speaker not in found]
    if len(others) > 1:
        notes.append(f"the words of {', '.join(others[:NAMES_LISTED])} were all taken for the participant's")
    return found


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _called(name: str, speakers: Sequence[str]) -> list[str]:
    """By the whole name, or else by a part that only one has. Zoom's file names leave out the spaces."""
    if whole := [speaker for speaker in speakers if "".join(_words(speaker)) == "".join(_words(name))]:
        return whole
    partly = [speaker for speaker in speakers if _words(name) and set(_words(name)) <= set(_words(speaker))]
    if len(partly) > 1:
        raise ValueError(f"--interviewer {name} fits {' and '.join(partly[:NAMES_LISTED])}; give the whole name")
    return partly


def _by_title(speakers: Sequence[str]) -> set[str]:
    titles = {speaker: " ".join(word for word in _words(speaker) if not word.isdigit()) for speaker in speakers}
    others = {speaker for speaker in speakers if titles[speaker] not in PARTICIPANT_TITLES}
    has_participant = len(others) < len(speakers)
    known = INTERVIEWER_TITLES | (CORPUS_INTERVIEWERS if has_participant or len(speakers) == 1 else set())
    found = {speaker for speaker in others if titles[speaker] in known}
    return set() if has_participant and found != others else found


def _asker(cues: Sequence[Cue]) -> str | None:
    """Questions of a word or two ("you know?") do not count."""
    questions, words = Counter[str](), Counter[str]()
    for speaker, run in groupby(cues, lambda cue: cue.speaker or ""):
        text = " ".join(cue.text for cue in run)
        words[speaker] += len(text.split())
        questions[speaker] += any(
            len(sentence.split()) > 2 and ("?" in sentence[-2:] or sentence.lower().startswith("tell me"))
            for sentence in SENTENCE_BREAK.split(text)
        )
    del words[""]
    if len(+words) < 2:
        return None
    first, *rest = sorted(+words, key=lambda speaker: -questions[speaker] / words[speaker])
    rival = max(questions[speaker] / words[speaker] for speaker in rest)
    is_enough = questions[first] > 1 or (first == cues[0].speaker and not rival)
    return first if is_enough and questions[first] / words[first] > PLAINLY_MORE * rival else None


def _listing(cues: Sequence[Cue]) -> str:
    first_words: dict[str, str] = {}
    for cue in cues:
        if cue.speaker:
            first_words.setdefault(cue.speaker, cue.text)
    names = ", ".join(f"{name} ({text[:40]!r})" for name, text in list(first_words.items())[:NAMES_LISTED])
    return f"the speakers are {names}. Give --interviewer NAME, or --interviewer {NOBODY}"
