"""An interview's questionnaire scores."""

from agent.records.reading import LoggedInterview
from dialogue.policy.protocol import Protocol


def questionnaire_scores(interview: LoggedInterview) -> dict[str, int | str | None]:
    """By column, as in `phq8_1` and `phq8_total`. The last answer to an item counts."""
    protocol = interview.facts.get("protocol") or {}
    if not (interview.is_live and protocol.get("questionnaires")):
        return {}
    parsed = Protocol.model_validate(protocol)
    # A turn's record makes good a damaged journal, which alone knows of a pass by button.
    answers = [*(turn.item.model_dump() for turn in interview.turns if turn.item), *interview.events("item")]
    columns: dict[str, int | str | None] = {}
    for index, topic in enumerate(parsed.topic_ids):
        if questionnaire := parsed.questionnaire_of(index):
            scores = {answer["item"]: answer["score"] for answer in answers if answer["topic"] == topic}
            columns |= {f"{topic}_{name}": value for name, value in questionnaire.score(scores).items()}
    return columns
