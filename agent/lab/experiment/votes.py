"""Labels from raters' votes."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from perception.opportunity import LABELS
from perception.recordings.decoding import decode_text
from perception.recordings.tables import find_table

MAX_BYTES = 20_000_000
COLUMNS = {
    "interview": ("interview", "participant", "participantid"),
    "instance": ("instance",),
    "label": ("label", "vote"),
    "rater": ("rater",),
}
Votes = dict[tuple[str, int], list[str]]


def read_votes(path: Path) -> Votes:
    """A row a vote, keyed by interview and instance."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 1_000_000} MB for votes")
    table = find_table(
        decode_text(path.read_bytes(), str(path)), str(path), COLUMNS, ("interview", "instance", "label")
    )
    if not table:
        raise ValueError(f"{path} has no header row with the columns interview, instance, label; add one")
    votes: Votes = {}
    cast = set()
    for line, row in table.rows:
        if not row["instance"].isdecimal():
            raise table.mistake(line, f"the instance {row['instance']!r:.40} is not a whole number")
        if row["label"].lower() not in LABELS:
            raise table.mistake(line, f"the label {row['label']!r:.40} is unknown; write negative, positive or none")
        key = row["interview"], int(row["instance"])
        if row.get("rater") and (key, row["rater"]) in cast:
            raise table.mistake(line, f"{row['rater']!r:.40} has already voted on this instance; keep one vote")
        cast.add((key, row.get("rater")))
        votes.setdefault(key, []).append(row["label"].lower())
    return votes


def majority(votes: Sequence[str]) -> str | None:
    label, count = Counter(votes).most_common(1)[0]
    return label if 2 * count > len(votes) else None


def fleiss_kappa(items: Collection[Sequence[str]]) -> float | None:
    """Over the items with at least two votes. None where it is not defined."""
    rated = [Counter(votes) for votes in items if len(votes) > 1]
    totals = sum(rated, Counter())
    if len(totals) < 2:
        return None
    agreements = [sum(n * (n - 1) for n in item.values()) / (item.total() * (item.total() - 1)) for item in rated]
    chance = sum((count / totals.total()) ** 2 for count in totals.values())
    return (sum(agreements) / len(rated) - chance) / (1 - chance)
