"""Who may take part in a study: the holder of a personal link, or of an id at the study's one address."""

from dataclasses import dataclass

from agent.live.channel import Refusal
from agent.study.plan import Link, Study
from agent.study.recruiting import ADDRESS_PREFIX, Recruit

SPENT = "This link has already been used. Please ask the researcher for a new one."
TAKEN_PART = "Each person can take part once. If your interview is under way, go back to the browser where it began."
FULL = "This study has all the participants that it needs. Thank you for your interest."
NO_ID = "This address lacks your id. Please open the study from the site that invited you."


@dataclass(frozen=True)
class Invited:
    """Someone with a personal link. It answers as a `Recruit` does."""

    study: Study
    link: Link
    external_id: None = None

    @property
    def participant(self) -> str:
        return self.link.participant

    def claim(self) -> Link | None:
        return self.link if self.study.claim(self.participant) else None

    def release(self, link: Link) -> None:
        self.study.release(link.participant)


Entrant = Invited | Recruit


def identify(study: Study, link: str) -> Entrant | None:
    """`link` is a personal link's token, or the last part of the study's address with its query."""
    if not link.startswith(ADDRESS_PREFIX):
        found = study.find(link)
        return Invited(study, found) if found else None
    try:
        return Recruit.at(study, link)
    except LookupError:
        raise Refusal("link", NO_ID) from None


def check_unspent(entrant: Entrant) -> None:
    if isinstance(entrant, Invited):
        if entrant.study.status(entrant.participant) != "unused":
            raise Refusal("link", SPENT)
    elif entrant.has_taken_part:
        raise Refusal("taken part", TAKEN_PART)
    elif not entrant.next_link():
        raise Refusal("full", FULL)


def claim(entrant: Entrant) -> Link:
    if not (link := entrant.claim()):
        check_unspent(entrant)
        raise Refusal("later", "Someone else began at the same moment. Please try again.")
    return link
