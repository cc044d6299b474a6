import pytest

from agent.settings.paths import SHIPPED_PROTOCOL
from agent.settings.schema import load_settings
from dialogue.policy.answers import PolicyOptions
from dialogue.policy.empathy import EmpathyOptions
from dialogue.policy.intents import says_yes
from dialogue.policy.policy import Policy
from tests.dialogue.test_policy import answer, seen

HEAD = SHIPPED_PROTOCOL.read_text(encoding="utf-8").partition("[[topics]]")[0]
TOPICS = """[[topics]]
phase = "deep"
question = "Do you have children?"
if_yes = "ages"
if_no = "pets"

[[topics]]
id = "ages"
phase = "deep"
question = "How old are they?"
next = "last"

[[topics]]
id = "pets"
phase = "deep"
question = "Any pets?"

[[topics]]
id = "last"
phase = "deep"
question = "Anything else?"
"""


def load(tmp_path, text, newline="\n"):
    (tmp_path / "p.toml").write_text(text, encoding="utf-8", newline=newline)
    return load_settings(None, {"interview.protocol": tmp_path / "p.toml"}).load_protocol()


@pytest.fixture
def policy(tmp_path):
    policy = Policy(load(tmp_path, HEAD + TOPICS), PolicyOptions(EmpathyOptions(2, 0.85), 1, 6, 3), seed=0)
    policy.asked(policy.begin().prompt)
    return policy


@pytest.mark.parametrize(
    ("meaning", "answers"),
    [
        (True, ["Yes.", "Um, yeah, two.", "Well, I do.", "Uh-huh.", "I think so", "I have. Twice.", "Of course"]),
        (
            False,
            [
                "No.",
                "Nope",
                "Oh, not really.",
                "Yeah, not really",
                "Absolutely never",
                "Of course not",
                "I haven't.",
                "I don't think so",
            ],
        ),
        (None, ["I don't know", "Not sure", "No one knows", "Yesterday", "I have a dog", "Nothing new", "Yes and no"]),
    ],
)
def test_yes_and_no(meaning, answers):
    assert [text for text in answers if says_yes(text) is not meaning] == []


@pytest.mark.parametrize(
    ("answers", "asked"),
    [
        ([("Yes, two.", "none")], "How old are they?"),
        ([("Uh-huh.", "none")], "How old are they?"),
        ([("No.", "none")], "Any pets?"),
        ([("skip", "none")], "Anything else?"),
        ([("It depends.", "none"), ("Yes.", "none")], "How old are they?"),
        ([("It depends.", "none"), ("Hard to say.", "none")], "Anything else?"),
        ([("No, we never could.", "negative"), ("Yes, it was hard.", "none")], "Any pets?"),
        ([("That hurts to think of.", "negative"), ("Yes, I would.", "none")], "Anything else?"),
    ],
)
def test_only_an_answer_to_the_question_chooses_the_branch(policy, answers, asked):
    for text, label in answers:
        answer(policy, text, seen(label))
    assert policy.question == asked
    answer(policy, "That is all", seen("none"))
    assert policy.question == "Anything else?"


def test_asking_for_a_yes_or_no_leaves_the_question_standing_and_an_operators_chooses_no_branch(policy):
    assert answer(policy, "I don't know", seen("none")).prompt.kind == "clarify"
    assert policy.question == "Do you have children?"
    policy.aside("Can you hear me?")
    assert answer(policy, "Yes", seen("none")).prompt.lines == ("Do you have children?",)
    assert answer(policy, "No", seen("none")).prompt.lines == ("Any pets?",)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("right", "wrong", "at", "message"),
    [
        (
            'if_no = "pets"',
            'if_no = "pet"',
            'if_no = "pet"',
            "no later topic has the id 'pet'; use ages, pets, last, end",
        ),
        ('next = "last"', 'next = "ages"', 'next = "ages"', "no later topic"),
        ('id = "ages"\n', 'id = "ages"\nif_yess = "pets"\n', "if_yess", "did you mean if_yes"),
        ('question = "How old are they?"\n', "", '[[topics]]\nid = "ages"', r"topics\[2\].question is missing"),
        ('"I see.", "All right."', '"", "All right."', "acknowledgements = [", r"acknowledgements\[2\] cannot be"),
        ("\ntranscript =", "\ntranscrpt =", "transcrpt", "did you mean transcript"),
        ("[debrief]", '[debrief]\nsurvey = "javascript:go()"', 'survey = "java', "must begin with https"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, newline, right, wrong, at, message):
    text = (HEAD + TOPICS).replace(right, wrong)
    with pytest.raises(ValueError, match=f"p.toml, line {text.partition(at)[0].count(chr(10)) + 1}: .*{message}"):
        load(tmp_path, text, newline)


def test_the_survey_carries_the_id_with_or_without_a_place_for_it(protocol):
    links = ("https://s.example/{id}/go", "https://s.example/form?lang=en#top")
    assert [protocol.debrief.model_copy(update={"survey": link}).survey_for("P007") for link in links] == [
        "https://s.example/P007/go",
        "https://s.example/form?lang=en&id=P007#top",
    ]
