"""The study's one address: each id that a recruiting platform sends gets the next unused link, once."""

import hashlib
import json
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, quote

from agent.records.log import is_running, open_private, write_json
from agent.records.reading import live_interviews
from agent.settings.user_files import validate
from agent.study.plan import FORMAT_VERSION, Link, Recruitment, Study, is_same_secret

ADDRESS_PREFIX = "join-"
PROLIFIC_ID = "PROLIFIC_PID"
PROLIFIC_RETURN = "https://app.prolific.com/submissions/complete?cc={code}"
# It leaves out the brackets and signs of a field that the platform did not fill in, which everyone would share.
EXTERNAL_ID = re.compile(r"[\w.,:@+=|/ -]{1,128}")


def open_recruitment(study: Study, options: Mapping[str, object]) -> Recruitment:
    """Options that are None stay as they were, and the address never changes."""
    plan = study.plan
    first = {"token": secrets.token_hex(16), "id_parameter": PROLIFIC_ID, "cap": len(plan.links)}
    given = {key: value for key, value in options.items() if value is not None}
    wanted = validate(Recruitment, (plan.recruitment.model_dump() if plan.recruitment else first) | given, "study open")
    for url, code, option in (
        (wanted.return_url, wanted.completion_code, "--completion-code"),
        (wanted.early_url, wanted.early_code, "--early-code"),
    ):
        if "{code}" in url and not code:
            raise ValueError(f"{url} has a place for a code; give {option}")
    if wanted.cap > len(plan.links):
        study.extend(wanted.cap - len(plan.links))
    study.save(study.plan.model_copy(update={"recruitment": wanted}))
    return wanted


@dataclass(frozen=True)
class Recruit:
    """Someone who opened the study's address."""

    study: Study
    recruitment: Recruitment
    external_id: str

    @classmethod
    def at(cls, study: Study, address: str) -> "Recruit | None":
        """None unless it is this study's. Raises `LookupError` if it carries no id."""
        token, _, query = address.removeprefix(ADDRESS_PREFIX).partition("?")
        if not (recruitment := study.plan.recruitment) or not is_same_secret(token, recruitment.token):
            return None
        wanted = recruitment.id_parameter.casefold()
        ids = {value.strip() for name, value in parse_qsl(query) if name.casefold() == wanted}
        ids = set(filter(EXTERNAL_ID.fullmatch, ids))
        if len(ids) != 1:
            raise LookupError(recruitment.id_parameter)
        return cls(study, recruitment, ids.pop())

    @property
    def has_taken_part(self) -> bool:
        return self._receipt.exists()

    @property
    def participant(self) -> str | None:
        try:
            return str(json.loads(self._receipt.read_bytes())["participant"])
        except (FileNotFoundError, ValueError):
            return None

    def next_link(self) -> Link | None:
        """None once the cap is reached."""
        links, spent = self.study.plan.links, self.study.spent()
        unused = (link for link in links if link.participant not in spent)
        return next(unused, None) if len(spent) < self.recruitment.cap else None

    def claim(self) -> Link | None:
        """Servers that race all try the same link, and only one gets it, so the cap holds without a lock."""
        self._receipt.parent.mkdir(mode=0o700, exist_ok=True)
        try:
            open_private(self._receipt, "x").close()
        except FileExistsError:
            return None
        link = None
        try:
            while not link and (tried := self.next_link()):
                link = tried if self.study.claim(tried.participant) else None
            if link:
                write_json(self._receipt, {"format": FORMAT_VERSION, "participant": link.participant})
        except OSError:
            self.release(link)
            raise
        if not link:
            self.release(None)
        return link

    def release(self, link: Link | None) -> None:
        if link:
            self.study.release(link.participant)
        self._receipt.unlink(missing_ok=True)

    def way_back(self) -> dict[str, str] | None:
        """The `outcome`, and the `code` and `url` for it, which may be empty. None until their interview is over."""
        if not (participant := self.participant):
            return None
        completed = self.study.completed_before_deletion(participant)
        for folder, facts in live_interviews(self.study.folder):
            if facts.get("participant") == participant:
                if not facts.get("ended") and is_running(folder):
                    return None
                completed = (facts.get("ended") or {}).get("how") == "completed"
        set_up = self.recruitment
        usual = set_up.return_url or PROLIFIC_RETURN * (set_up.id_parameter.upper() == PROLIFIC_ID)
        # An address with no place for a code grants the credit by itself, so an early stop must not be sent there.
        early = set_up.early_url or usual * ("{code}" in usual)
        code, url = (set_up.completion_code, usual) if completed else (set_up.early_code, early)
        if "{code}" in url and not code:
            url = ""
        url = url.replace("{code}", quote(code, safe="")).replace("{id}", quote(self.external_id, safe=""))
        return {"code": code, "url": url, "outcome": "completed" if completed else "stopped"}

    @property
    def _receipt(self) -> Path:
        """Named by a hash, as it outlives a withdrawal."""
        digest = hashlib.sha256(f"{self.recruitment.token} {self.external_id}".encode()).hexdigest()
        return self.study.folder / "ids" / f"{digest}.json"
