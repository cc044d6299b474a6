import torch
from torch.testing import assert_close

from dialogue.replies.rsa import pragmatic_step

# Two contexts and three tokens. The first token is the likeliest, but is as likely under the distractor.
S0 = torch.tensor([[0.5, 0.4, 0.1], [0.5, 0.1, 0.4]])
UNIFORM = torch.tensor([0.5, 0.5]).log()


def test_a_worked_example():
    pragmatic, listener = pragmatic_step(S0.log(), UNIFORM, alpha=2, beta=1)
    # L0 = (0.5/1.0, 0.4/0.5, 0.1/0.5), and S1 is in proportion to (0.5²·0.5, 0.8²·0.4, 0.2²·0.1).
    assert_close(listener[0].exp(), torch.tensor([0.5, 0.8, 0.2]))
    assert_close(pragmatic.exp(), torch.tensor([0.125, 0.256, 0.004]) / 0.385)


def test_the_next_step_with_the_prior_carried_and_beta_a_half():
    _, listener = pragmatic_step(S0.log(), UNIFORM, alpha=2, beta=1)
    _, listener = pragmatic_step(S0.log(), listener[:, 1], alpha=2, beta=0.5)
    # The prior is (0.8, 0.2), and the square roots of the likelihood ratios are 1, 2 and 1/2.
    assert_close(listener[0].exp(), torch.tensor([0.8, 1.6 / 1.8, 0.4 / 0.6]))


def test_alpha_zero_is_the_base_speaker():
    speaker = torch.randn(3, 50, generator=torch.Generator().manual_seed(0)).log_softmax(1)
    assert_close(pragmatic_step(speaker, torch.tensor([0.2, 0.5, 0.3]).log(), alpha=0, beta=0.9)[0], speaker[0])


def test_no_distractor_is_the_base_speaker():
    assert_close(pragmatic_step(S0[:1].log(), torch.zeros(1), alpha=4, beta=0.9)[0].exp(), S0[0])
