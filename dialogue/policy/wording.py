"""The tables of a protocol that are all optional, with what is said where it leaves them out."""

from typing import Annotated

from pydantic import Field

from dialogue.policy.parts import Part, Phrase, Phrases


class RequestWords(Part):
    explain: Phrase = "There's no right or wrong answer. Take it in whatever way makes sense to you."
    before_rephrase: Phrase = "Let me put it another way."
    explain_again: Phrase = "I'm sorry, I have no better way to put it. We can skip it if you like."
    slower: Phrase = "Of course. I'll slow down."
    wait: Phrase = "Of course. Take all the time you need."
    after_wait: Phrase = "Whenever you're ready."
    pausing: Phrase = "I'll pause here, and stop listening. Press Resume when you're ready."
    passed: Phrases = ("That's fine.", "Of course, we can leave that.", "That's all right.")
    confirm_stop: Phrase = "Would you like to finish the interview here?"
    confirm_withdraw: Phrase = "Would you like to leave the study, and have your data deleted?"
    going_on: Phrase = "All right, we'll carry on."
    privacy: Phrases | None = None  # In place of the consent text.
    privacy_recording: Phrase = "Your voice and picture are saved only if you agreed to a recording."
    privacy_alerts: Phrase = "If it sounds as though someone is in danger, I alert the researcher."
    privacy_again: Phrase = "I know only what the consent form says. The researcher can tell you more."
    privacy_choice: Phrase = "You can skip anything that you'd rather not say."
    time: Phrase = "We have about {time} to go, and you can stop whenever you like."
    identity: Phrases = (
        "I'm software that asks questions for a research team. I'm not a person or a clinician, and I can't advise.",
    )
    correction: Phrase = "Thank you for putting that right."
    already_said: Phrase = "I'm sorry to have asked again."
    anything_to_add: Phrase = "Is there anything you'd like to add?"


class ProbeWords(Part):
    aim: Phrase = "Could you tell me about {aim}?"
    touched_on: Phrase = "You touched on this earlier, but there may be more to say."


class ItemWords(Part):
    options: Phrase = "The answers are: {options}."
    closest: Phrase = "Which is closest: {options}?"
    explain: Phrase = "I have to keep to this wording. Take it in whatever way makes sense to you."
    already_said: Phrase = "I'm sorry to ask again. Everyone is asked these in the same way."
    interpreted: Phrase = "I'll put that as: {option}."
    changed: Phrase = "I've changed your last answer to: {option}."
    going_back: Phrase = "Let's go back to that one."
    left_out: Phrase = "Let's leave that one."
    thanks: Phrases = ("Thank you.", "Okay.", "All right.")


class SummaryWords(Part):
    points: Annotated[int, Field(ge=1, le=6)] = 3
    introduction: Phrase = "Before we finish, here is some of what I heard, in your own words."
    point: Phrases = ("You said: “{point}.”", "You also said: “{point}.”", "And: “{point}.”")
    question: Phrase = "Have I got that right?"
    what_to_change: Phrase = "What would you like to change?"
    confirmed: Phrase = "Thank you."
    corrected: Phrase = "Thank you. I've noted that, in your words."
