"""Which forms of a sentence are open to the speaker."""

from collections import Counter

from dialogue.replies.variety import FEELING_FIRST, avoided


def test_no_form_is_open_to_most_replies():
    draws = [avoided("negative", (), seed) for seed in range(300)]
    allowed = Counter(word for draw in draws for word in FEELING_FIRST - draw.openings)
    allowed.update(word for draw in draws for word in {"must", "sounds"} - draw.words)
    assert len(allowed) == 5
    assert max(allowed.values()) < 0.6 * len(draws)


def test_the_last_reflections_opening_and_link_are_not_used_again():
    earlier = ["How hard that must be.", "What was the move like for you?"]
    for seed in range(30):
        draw = avoided("negative", earlier, seed)
        assert "how" in draw.openings
        assert "must" in draw.words
        assert len(FEELING_FIRST - draw.openings) == 1


def test_a_probe_may_always_open_with_what_or_how():
    assert not {"what", "how"} & avoided("probe", ["What was that like?"], 0).openings
