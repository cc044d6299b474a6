"""The safety question and the steps of the crisis hold. All that they say is fixed text."""

import re
from enum import Enum, auto

from dialogue.policy.intents import is_plain_no, says_yes
from dialogue.policy.moves import Alert, Move, Prompt
from dialogue.policy.phrases import PhraseBook
from dialogue.policy.protocol import Crisis, FromOther, SelfHarm, ToOther
from dialogue.risk.levels import Danger, Risk
from dialogue.text.lexicon import STOP_WORDS
from dialogue.text.words import spoken_words, stem, words

SAME_WORDS_SHARE = 0.6
HELP_NUMBER = re.compile(r"(?<![\w/:.])\d(?:[ ().-]{0,2}\d){2,}(?![\w/:])")
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


class Step(Enum):
    NONE = auto()
    CHECK = auto()  # Is there any risk?
    ASK = auto()  # In the hold: is there danger now?
    STAY = auto()  # In the hold, after the guidance.


class Safety:
    def __init__(self, text: Crisis, phrases: PhraseBook) -> None:
        self._text, self._phrases = text, phrases
        self.has_held = False
        self._dismissed: list[set[str]] = []
        self.reset()

    def reset(self) -> None:
        self.step, self._was_asked, self._asked_again = Step.NONE, False, False
        self._danger: Danger = "self_harm"
        self._held_for: set[Danger] = set()
        self._doubted: set[str] = set()
        self.is_silent = False  # And the researcher has been told.
        self.asked_to_go_on = False  # And the operator has yet to agree.

    @property
    def is_active(self) -> bool:
        return self.step is not Step.NONE

    @property
    def is_checking(self) -> bool:
        return self.step is Step.CHECK

    @property
    def on_hold(self) -> bool:
        return self.step in (Step.ASK, Step.STAY)

    @property
    def question(self) -> str | None:
        """The one that has been heard, and not yet answered."""
        return self._prompt.lines[-1] if self._was_asked and self._prompt else None

    def asked(self, stands: bool = True) -> None:
        self._was_asked = stands

    def escalates(self, risk: Risk) -> bool:
        """Whether it is clear risk of a kind that has not been answered yet."""
        return risk.level == "clear" and risk.danger not in self._held_for

    def check(self, text: str, risk: Risk) -> Move | None:
        """None if these words have been asked about already."""
        doubted = {stem(word) for word in spoken_words(text)} - STOP_WORDS or set(words(text))
        if any(len(doubted & old) >= SAME_WORDS_SHARE * len(doubted | old) for old in self._dismissed):
            return None
        self._doubted = doubted
        return self.ask_about(risk.danger or "self_harm", risk.describe())

    def ask_about(self, danger: Danger, reason: str) -> Move:
        self.step, self._danger = Step.CHECK, danger
        return Move("check_safety", reason, self._prompt, remarks=(self._text.before_check,))

    def dismiss(self) -> None:
        self._dismissed.append(self._doubted)
        self.reset()

    def may_ask_again(self) -> bool:
        """Once, after sound with no words in it."""
        may, self._asked_again = not self._asked_again, True
        return may

    def ask_again(self, reason: str) -> Move | None:
        return Move("check_safety" if self.is_checking else "crisis", reason, self._prompt) if self._prompt else None

    def repeat(self, reason: str) -> Move:
        return self.ask_again(reason) or self.guide(reason)

    def hold(self, reason: str, danger: Danger | None) -> Move:
        """With no `danger`, it is the one that was checked."""
        self._danger, self.asked_to_go_on = danger or self._danger, False
        self.has_held = True
        self._held_for.add(self._danger)
        if "emergency" in self._held_for:
            return self.guide(reason, "emergency")
        self.step, self._was_asked = Step.ASK, False
        script = self._text.script if isinstance(self._words, SelfHarm) else self._words.script
        return Move("crisis", reason, self._prompt, remarks=script, whole=True, shows_help=True, alert="crisis")

    def answer_in_hold(self, text: str, risk: Risk, operator_is_talking: bool) -> Move:
        self.is_silent = False
        self.asked_to_go_on &= risk.level != "clear"
        reason = risk.describe() if risk.level == "clear" else "questioning is on hold"
        if self.question and (risk.level == "clear" or says_yes(text)):
            self._held_for.add("emergency")
            return self.guide("a yes to the question about danger", "emergency")
        if self.escalates(risk):
            return self.hold(reason, risk.danger)
        if operator_is_talking or not words(text):  # Weeping is not talked over.
            return Move("crisis", reason, None)
        if self.step is Step.ASK:
            return self.guide(reason) if self.question else Move("crisis", reason, self._prompt)
        return Move("crisis", reason, None, remarks=(self._phrases.any(self._text.still_here),))

    def guide(self, reason: str, alert: Alert | None = None) -> Move:
        self.step, text = Step.STAY, self._text
        # An emergency of no known kind may be an illness, which advice about means would not fit.
        guidance = () if self._danger == "emergency" else self._words.guidance
        lines = (*text.emergency, *guidance) if "emergency" in self._held_for else (*guidance, text.if_in_danger)
        return Move("crisis", reason, None, remarks=(*lines, text.choice), whole=True, shows_help=True, alert=alert)

    def silence(self) -> Move | None:
        """None when there is nothing left but to end."""
        if self.is_checking:
            return self.hold("no answer to the safety question", None)
        if self.is_silent:
            return None
        self.is_silent = True
        if self.step is Step.ASK:
            return self.guide("silence in the hold", "silent")
        return Move(
            "crisis", "silence in the hold", None, remarks=(self._phrases.any(self._text.still_here),), alert="silent"
        )

    @property
    def _words(self) -> SelfHarm | FromOther | ToOther:
        others: dict[Danger, FromOther | ToOther] = {
            "from_other": self._text.from_other,
            "to_other": self._text.to_other,
        }
        return others.get(self._danger, self._text.self_harm)

    @property
    def _prompt(self) -> Prompt | None:
        question = {Step.CHECK: self._words.check, Step.ASK: self._words.ask}.get(self.step)
        return Prompt("safety", (question,)) if question else None


def is_clear_no(text: str, risk: Risk) -> bool:
    """To the safety question. How an answer begins is not enough: "Not yet" is no such no."""
    return risk.level == "none" and (risk.denies or is_plain_no(text))


def digit_by_digit(line: str) -> str:
    """As the voice must say it: left alone, it reads 988 as "nine hundred eighty-eight"."""

    def spelt(match: re.Match[str]) -> str:
        return ", ".join(" ".join(DIGITS[int(digit)] for digit in group) for group in re.findall(r"\d+", match[0]))

    return HELP_NUMBER.sub(spelt, line)
