"""Reads a protocol's file, and adds what it takes from those that ship."""

from pathlib import Path

from agent.settings.paths import CONFIG, SHIPPED_PROTOCOL
from agent.settings.user_files import Mistake, naming_the_line, read_toml, validate
from dialogue.policy.mistakes import find_mistakes
from dialogue.policy.protocol import Protocol
from dialogue.policy.questionnaire import Questionnaire

ALWAYS_LENT = {"consent", "debrief"}
NEVER_LENT = {"version", "name", "topics", "minutes", "summary"}


def read_protocol(path: Path, max_depth: int) -> Protocol:
    """Whole in itself, so that a log or a lock that holds it needs no other file."""
    own, shipped = read_toml(path), read_toml(SHIPPED_PROTOCOL)
    lent = shipped.keys() - NEVER_LENT if own.get("shipped_words") is True else ALWAYS_LENT
    files = {file.stem: file for file in (CONFIG / "questionnaires").glob("*.toml")}
    with naming_the_line(path):
        protocol = validate(Protocol, {key: shipped[key] for key in lent} | own, "")
        if mistake := next(find_mistakes(protocol, list(files)), None):
            raise Mistake("", *mistake)
    named = {topic.questionnaire for topic in protocol.topics} - {item.id for item in protocol.questionnaires}
    added = [validate(Questionnaire, read_toml(files[name]), name) for name in sorted(filter(None, named))]
    topics = tuple(topic.model_copy(update={"depth": min(topic.depth, max_depth)}) for topic in protocol.topics)
    return protocol.model_copy(update={"topics": topics, "questionnaires": (*protocol.questionnaires, *added)})
