"""ELAN and Praat files, with a tier for each speaker."""

import io
import re
from pathlib import Path

from pympi.Elan import Eaf
from pympi.Praat import TextGrid

from perception.recordings.cues import Cue, split_off_names
from perception.recordings.decoding import decode_text

# Tiers about the speech, those of Harken's own export among them.
_NOT_SPEECH = re.compile(
    r"\b(phones?|notes?|comments?|codes?|gestures?|events?|translations?|gloss(es)?)$"
    r"|^(question|verdict|action|causes|reply|reference)$",
    re.IGNORECASE,
)


def read_elan(path: Path, name: str, notes: list[str]) -> list[Cue]:
    try:
        document = Eaf(str(path.absolute()), suppress_version_warning=True)
        tiers: dict[str, list[Cue] | None] = {}
        for tier, (aligned, _, attributes, _) in document.tiers.items():
            speaker = attributes.get("PARTICIPANT") or tier
            cues = [
                Cue(document.timeslots[start] / 1000, document.timeslots[end] / 1000, speaker, text or "")
                for start, end, text, _ in (() if attributes.get("PARENT_REF") else aligned.values())
            ]
            tiers[tier] = None if attributes.get("PARENT_REF") else cues
    except Exception as error:  # The library has no errors of its own.
        raise ValueError(f"{name} is not a whole ELAN file; save it again from ELAN") from error
    return _speech(tiers, notes)


def read_praat(data: bytes, name: str, notes: list[str]) -> list[Cue]:
    if not data.startswith(b"ooBinaryFile"):
        data = decode_text(data, name).encode()
    grid = TextGrid(xmax=0)
    try:
        grid.from_file(io.BytesIO(data), "utf-8")
    except Exception as error:
        raise ValueError(f"{name} is not a whole TextGrid; save it again from Praat as a text file") from error
    tiers: dict[str, list[Cue] | None] = {}
    for tier in grid.tiers:
        if tier.tier_type == "IntervalTier":
            cues = [Cue(start, end, tier.name, text) for start, end, text in tier.intervals]
            tiers[tier.name] = (tiers.get(tier.name) or []) + cues
        else:
            tiers.setdefault(tier.name, None)
    return _speech(tiers, notes)


def _speech(tiers: dict[str, list[Cue] | None], notes: list[str]) -> list[Cue]:
    """None stands for a tier of points, or one that depends on another."""
    if skipped := [tier for tier, cues in tiers.items() if cues is None or (cues and _NOT_SPEECH.search(tier))]:
        notes.append(f"these tiers were not taken for speech: {', '.join(skipped)}")
    cues = [cue for tier, held in tiers.items() if tier not in skipped for cue in held or () if cue.text.strip()]
    cues.sort(key=lambda cue: cue.start_s or 0)
    if len({cue.speaker for cue in cues}) == 1:  # A lone tier may hold everyone.
        return split_off_names([Cue(cue.start_s, cue.end_s, None, cue.text) for cue in cues])
    return cues
