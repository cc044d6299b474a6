"""What an interview protocol holds."""

from itertools import chain, count
from typing import Annotated, Literal
from urllib.parse import quote, urlsplit

from pydantic import ConfigDict, Field, field_validator

from dialogue.policy.parts import Paragraph, Part, Phrase, Phrases
from dialogue.policy.questionnaire import Name, Questionnaire
from dialogue.policy.wording import ItemWords, ProbeWords, RequestWords, SummaryWords
from dialogue.text.words import words

END = "end"  # As the target of a branch.
BRANCHES = ("if_yes", "if_no", "next")
ID_WORDS = 8


class Topic(Part):
    phase: Literal["rapport", "deep", "cool_down"]
    question: Phrase | None = None  # Only a questionnaire has none.
    follow_up: Phrase | None = None
    introduction: Phrase | None = None
    id: Phrase | None = None
    if_yes: Phrase | None = None
    if_no: Phrase | None = None
    next: Phrase | None = None
    rephrase: Phrase | None = None
    depth: Annotated[int, Field(ge=0, le=3, strict=True)] = 0
    aims: Annotated[tuple[Phrase, ...], Field(max_length=6)] = ()
    empathy: bool = True
    if_answered: Literal["ask", "skip", "acknowledge"] = "ask"
    revisit: Phrase | None = None
    questionnaire: Name | None = None

    @property
    def branches(self) -> bool:
        return bool(self.if_yes or self.if_no)


class ByPolarity(Part):
    negative: Phrases
    positive: Phrases


class LeadIns(ByPolarity):
    neutral: Phrases
    mixed: tuple[Phrase, ...] = ()
    grave: tuple[Phrase, ...] = ()
    light_negative: tuple[Phrase, ...] = ()
    light_positive: tuple[Phrase, ...] = ()
    light_neutral: tuple[Phrase, ...] = ()
    withheld: Phrases = ("Thank you.", "Thank you for your answer.", "All right, thank you.")


class Resource(Part):
    name: Phrase
    contact: Phrase


# The defaults below name no number, as a protocol that lacks them may be for any country.
class SelfHarm(Part):
    """Word each question so that a no means that they are safe."""

    check: Phrase = "Are you having thoughts of ending your life, or of hurting yourself?"
    ask: Phrase = "Are you in danger right now, or have you taken anything?"
    guidance: Phrases = (
        "I'm software, and you deserve to talk with a person. The numbers on your screen will reach one.",
        "If you have anything you could hurt yourself with, please put it out of reach, and try to be with someone.",
    )


class FromOther(Part):
    check: Phrase = "Is anyone hurting you, or making you feel unsafe?"
    script: Phrases = (
        "Thank you for telling me. Nobody has the right to hurt you. Numbers for help are on your screen.",
    )
    ask: Phrase = "Are you in danger right now?"
    guidance: Phrases = (
        "I'm software, and you deserve a person's help. The services on your screen can help you plan to stay safe.",
        "If you can, be with someone you trust. If anyone might see or hear this, you can end it at any moment.",
    )


class ToOther(Part):
    check: Phrase = "Are you worried that you might hurt someone, or that someone in your care isn't safe?"
    script: Phrases = (
        "Thank you for telling me. That can't have been easy to say. Numbers for help are on your screen.",
    )
    ask: Phrase = "Is anyone hurt, or in danger right now?"
    guidance: Phrases = (
        "If you fear what you might do, leave them somewhere safe, step away, and put anything dangerous out of reach.",
        "I'm software, and you both deserve a person's help. Ask someone to come, or call a number on your screen.",
    )


class Crisis(Part):
    script: Phrases
    still_here: Phrases
    resume: Phrase
    closing: Phrases
    resources: Annotated[tuple[Resource, ...], Field(min_length=1)]
    wait_for_operator: Phrase = "The researcher can see that you'd like to go on. We'll continue when they're ready."
    before_check: Phrase = "Before we go on, I want to be sure that I've understood."
    after_no: Phrases = ("Thank you. I needed to ask.", "Let's go back, in case there's more you'd like to say.")
    after_pass: Phrase = "That's all right. Numbers for help are on your screen, if you ever want them."
    emergency: Phrases = (
        "Please call your local emergency number now, and get someone to be with you.",
        "I'm software, and I can't call for you.",
    )
    if_in_danger: Phrase = "If there's danger at any point, call your local emergency number."
    choice: Phrase = "When you're ready, you can choose to continue, or to end the interview."
    self_harm: SelfHarm = SelfHarm()
    from_other: FromOther = FromOther()
    to_other: ToOther = ToOther()


class Consent(Part):
    """What is stored and who watches are keys of their own, so that no study can leave them out."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    version: Phrase
    title: Phrase
    information: Annotated[tuple[Paragraph, ...], Field(min_length=1)]
    transcript: Paragraph
    operator: Paragraph
    agreement: Paragraph
    camera: Paragraph | None = None
    recording: Paragraph | None = None


class Debrief(Part):
    text: Annotated[tuple[Paragraph, ...], Field(min_length=1)]
    survey: Paragraph | None = None

    @field_validator("survey")
    @classmethod
    def _is_a_web_address(cls, survey: str | None) -> str | None:
        if survey and not survey.lower().startswith(("https://", "http://")):
            raise ValueError("it must begin with https:// or http://")
        return survey

    def survey_for(self, participant: str) -> str | None:
        if not self.survey or "{id}" in self.survey:
            return self.survey and self.survey.replace("{id}", quote(participant))
        parts = urlsplit(self.survey)
        return parts._replace(query="&".join(filter(None, (parts.query, f"id={quote(participant)}")))).geturl()


class Protocol(Part):
    version: Literal[1]
    name: Phrase
    opening: Phrases
    closing: Phrases
    acknowledgements: tuple[Phrase, ...]
    backchannels: tuple[Phrase, ...] = ()
    silence_prompts: Phrases
    say_again: Phrases
    lead_ins: LeadIns
    invitations: ByPolarity
    crisis: Crisis
    topics: Annotated[tuple[Topic, ...], Field(min_length=1, max_length=500)]
    yes_or_no: Phrase = "Just so I understand, is that a yes or a no?"
    english_only: Phrase = "I'm sorry, that sounded like another language, and I only understand English."
    in_english: Phrase = "Could you say it in English?"
    withdrawing: Phrase = "Of course. We'll stop here. To have your data deleted, please confirm it on your screen."
    consent: Consent | None = None
    debrief: Debrief | None = None
    shipped_words: Annotated[bool, Field(strict=True)] = False
    minutes: Annotated[float, Field(ge=1, le=600)] | None = None
    requests: RequestWords = RequestWords()
    probes: ProbeWords = ProbeWords()
    items: ItemWords = ItemWords()
    summary: SummaryWords | None = None
    questionnaires: tuple[Questionnaire, ...] = ()

    @property
    def topic_ids(self) -> list[str]:
        """One with no `id` is named after its question, so that moving it or adding another changes no name."""
        ids, taken = [], {topic.id for topic in self.topics}
        for topic in self.topics:
            name = topic.questionnaire or "-".join(words(topic.question or "")[:ID_WORDS])
            numbered = (f"{name}-{number}" for number in count(2))
            ids.append(topic.id or next(free for free in chain([name], numbered) if free not in taken))
            taken.add(ids[-1])
        return ids

    def questionnaire_of(self, index: int) -> Questionnaire | None:
        return next((item for item in self.questionnaires if item.id == self.topics[index].questionnaire), None)

    def path_after(self, index: int, said_yes: bool | None) -> list[int]:
        """The topics that follow topic `index`, if no later one gets a yes or a no.

        Without one, a topic leads to `next`, or else to where its branches meet: either could presume too much.
        """
        end = len(self.topics)
        places = {topic.id: at for at, topic in enumerate(self.topics) if topic.id} | {END: end}
        following = {-1: 0}
        for at in reversed(range(max(index, 0), end)):
            topic = self.topics[at]
            following[at] = places[topic.next] if topic.next else at + 1
            yes, no = (places[target] if target else following[at] for target in (topic.if_yes, topic.if_no))
            if at == index and said_yes is not None:
                following[at] = yes if said_yes else no
            elif not topic.next:
                while yes != no:
                    yes, no = following[min(yes, no)], max(yes, no)
                following[at] = yes
        path = []
        while (index := following.get(index, end)) < end:
            path.append(index)
        return path
