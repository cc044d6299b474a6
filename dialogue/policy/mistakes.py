"""What can be wrong with a protocol whose keys are each right in themselves."""

from collections.abc import Iterator, Sequence

from dialogue.policy.protocol import BRANCHES, END, Protocol, Topic
from dialogue.policy.questionnaire import TOTALS, Questionnaire
from dialogue.text.words import plain

Mistakes = Iterator[tuple[tuple[str | int, ...], str]]
_OPEN_ONLY = ("question", "follow_up", "rephrase", "depth", "aims", "if_answered", "revisit", "if_yes", "if_no")


def find_mistakes(protocol: Protocol, shipped: Sequence[str]) -> Mistakes:
    """Each one's place, and what is wrong. Branches only go forward, so that every interview ends."""
    ids, own = [topic.id for topic in protocol.topics], [item.id for item in protocol.questionnaires]
    for index, topic in enumerate(protocol.topics):
        if topic.id and topic.id in (END, *ids[:index]):
            yield ("topics", index, "id"), f"the id {topic.id!r} is taken; choose another"
        later = [*filter(None, ids[index + 1 :]), END]
        for key in BRANCHES:
            if (target := getattr(topic, key)) and target not in later:
                yield ("topics", index, key), f"no later topic has the id {target!r}; use {', '.join(later)}"
        for place, problem in _in_topic(topic, index + 1, sorted({*own, *shipped})):
            yield ("topics", index, *place), problem
    for index, questionnaire in enumerate(protocol.questionnaires):
        if questionnaire.id in own[:index]:
            yield ("questionnaires", index, "id"), f"the id {questionnaire.id!r} is taken; choose another"
        for place, problem in _in_questionnaire(questionnaire):
            yield ("questionnaires", index, *place), problem


def _in_topic(topic: Topic, number: int, questionnaires: Sequence[str]) -> Mistakes:
    if topic.questionnaire:
        if topic.questionnaire not in questionnaires:
            yield (
                ("questionnaire",),
                f"no questionnaire is called {topic.questionnaire!r}; use {', '.join(questionnaires)}",
            )
        for key in _OPEN_ONLY:
            if getattr(topic, key) != Topic.model_fields[key].default:
                yield (key,), f"a topic that is a questionnaire cannot have {key}; remove it"
    elif not topic.question:
        yield (), f"topics[{number}].question is missing; add it"
    if topic.aims and not topic.depth:
        yield ("aims",), "aims are asked as probes; give the topic a depth of 1 to 3"
    if topic.if_answered == "skip" and topic.branches:
        yield ("if_answered",), 'a topic that branches needs its yes or no; use "acknowledge"'
    if topic.revisit and topic.if_answered != "acknowledge":
        yield ("revisit",), 'revisit is said only with if_answered = "acknowledge"; add that'


def _in_questionnaire(questionnaire: Questionnaire) -> Mistakes:
    ids = questionnaire.item_ids
    for index, item in enumerate(questionnaire.items):
        if ids[index] in (*TOTALS, *ids[:index]):
            yield ("items", index, "id"), f"the id {ids[index]!r} is taken; choose another"
        labels = [plain(option.label) for option in questionnaire.options_of(index)]
        if len(set(labels)) < len(labels):
            yield ("items", index, "options") if item.options else ("options",), "two options have the same words"
