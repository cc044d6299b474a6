"""Tunes and scores a causal language model."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from agent.lab.training.adapters import add_lora, load_adapter
from agent.lab.training.loop import Schedule, fit
from dialogue.decoding.causal import CausalModel
from dialogue.decoding.interface import Continuation

LINEAR_LAYERS = ("q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj")
Example = Sequence[Continuation]  # They begin alike, and so cost little more than one.


def target_losses(model: CausalModel, examples: Sequence[Example]) -> Tensor:
    """The negative log-likelihood of each target token, rows concatenated."""
    batch = [item for example in examples for item in example]
    targets = torch.tensor([token for item in batch for token in item.target], device=model.device)
    return cross_entropy(model.logits(model.target_states(batch)), targets, reduction="none")


@torch.inference_mode()
def perplexity(model: CausalModel, examples: Sequence[Example]) -> float:
    ordered = sorted(examples, key=_length)
    losses = [target_losses(model, ordered[start : start + 8]) for start in range(0, len(ordered), 8)]
    return float(torch.cat(losses).mean().exp())


def tune_language_model(
    model: CausalModel,
    examples: Sequence[Example],
    rank: int,
    schedule: Schedule,
    checkpoint: Path,
    frozen_layers: int = 0,
    start: Path | None = None,
) -> None:
    """The lowest `frozen_layers` get no adapter, and so need no backward pass."""
    if not any(name.endswith(LINEAR_LAYERS) for name, _ in model.network.named_modules()):
        raise ValueError("only a model with Llama's layers can be trained; name another under [models]")
    torch.manual_seed(schedule.seed)
    depth = model.network.config.num_hidden_layers
    adapted = "|".join(map(str, range(min(frozen_layers, depth - 1), depth)))
    add_lora(model.network, rank, rf".*layers\.({adapted})\..*\.({'|'.join(LINEAR_LAYERS)})")
    for weight in (weight for weight in model.network.parameters() if weight.requires_grad):
        weight.data = weight.data.float()
    if start:
        load_adapter(model.network, start)
    # One divisor for all batches, so that a token of a long example weighs as much as one of a short.
    tokens_a_batch = (
        schedule.batch_size * sum(len(item.target) for example in examples for item in example) / len(examples)
    )
    fit(
        model.network,
        examples,
        _length,
        lambda batch: target_losses(model, batch).sum() / tokens_a_batch,
        schedule,
        checkpoint,
    )


def _length(example: Example) -> int:
    return len(example[0].prompt) + sum(len(item.target) for item in example)
