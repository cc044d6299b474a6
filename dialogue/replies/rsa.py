"""One step of focused RSA: equations 4 and 5 of Kim et al. (2021), in logarithms."""

from torch import Tensor


def pragmatic_step(speaker: Tensor, prior: Tensor, alpha: float, beta: float) -> tuple[Tensor, Tensor]:
    """Re-weigh the next token so that a listener could tell the true context from its distractors.

    `speaker` is log S0(u | c, u_<t), [contexts, tokens], with the true context in row 0 and every entry finite.
    `prior` is log p_t(c), [contexts].

    Returns log S1 [tokens] and log L0 [contexts, tokens]. L0's column for the chosen token is the next prior.
    """
    listener = (beta * speaker + prior[:, None]).log_softmax(0)  # (4)
    pragmatic = (alpha * listener[0] + speaker[0]).log_softmax(0)  # (5)
    return pragmatic, listener
