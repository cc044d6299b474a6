"""The time of one RSA step (three rows) for each candidate speaker, with PyTorch's own layers and with packed ones."""

import json
import statistics
import time

import torch
from measuring import machine

from agent.cpu_kernels import pack_linear_layers
from agent.models import Models
from agent.settings import load_settings
from dialogue.language_model import LanguageModel
from dialogue.replies.speaker import _Reader

CANDIDATES = ("HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct")


@torch.inference_mode()
def step_ms(model: LanguageModel) -> int:
    reader, times = _Reader(model, [list(range(300 + row, 330 + row)) for row in range(3)]), []
    for token in range(400, 420):
        began = time.perf_counter()
        reader.read(token)
        reader.log_probabilities(list(range(500)))
        times.append(time.perf_counter() - began)
    return round(1000 * statistics.median(times))


def main() -> None:
    models, results = Models(load_settings()), machine()
    for name in CANDIDATES:
        model = LanguageModel(models.store.hub_model(name), None, models.device)
        plain_ms = step_ms(model)
        pack_linear_layers(model.network.base_model)
        results[name] = {"plain_ms": plain_ms, "packed_ms": step_ms(model)}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
