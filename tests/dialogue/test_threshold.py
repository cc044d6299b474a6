import pytest

from dialogue.policy.threshold import Adaptation, AdaptiveThreshold

USUAL = {"negative": 0.3, "positive": 0.3}


def test_it_rises_after_empathy_and_fades_back():
    threshold, values = AdaptiveThreshold(Adaptation(0.2, 0.1)), []
    assert threshold.value(0.6, "negative") == 0.6
    threshold.empathised()
    for _ in range(3):
        values.append(threshold.value(0.6, "negative"))
        threshold.observe(USUAL)
    assert values == pytest.approx([0.7, 0.65, 0.625])


def test_it_follows_each_polarity_of_the_person_within_bounds():
    threshold = AdaptiveThreshold(Adaptation(1, 0))
    for _ in range(6):
        threshold.observe({"negative": 0.9, "positive": 0.0})
    assert (threshold.value(0.6, "negative"), threshold.value(0.6, "positive")) == (0.9, 0.45)
    assert (threshold.value(0.9, "negative"), threshold.value(1, "negative")) == (0.95, 1)
