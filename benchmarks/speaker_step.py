"""The time of one RSA step (three rows) for each candidate speaker: quantised, and in plain PyTorch as the baseline."""

import json
import statistics
import time

import torch

from agent.models.language_models import load_language_model
from agent.models.loader import Models
from agent.models.weights import Pairing
from agent.settings.schema import load_settings
from dialogue.decoding.causal import CausalModel
from dialogue.decoding.interface import Writer
from measuring import machine

CANDIDATES = [f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M", "1.7B")]


@torch.inference_mode()
def step_ms(model: Writer) -> int:
    reader, times = model.reader([list(range(300 + row, 330 + row)) for row in range(3)]), []
    for token in range(400, 420):
        began = time.perf_counter()
        reader.read(range(3), [token] * 3)
        times.append(time.perf_counter() - began)
    return round(1000 * statistics.median(times))


def main() -> None:
    models, results = Models(load_settings()), machine()
    for name in CANDIDATES:
        base = models.store.hub_model(name)
        results[name] = {
            "float32_ms": step_ms(CausalModel(base, [], models.device)),
            "default_ms": step_ms(load_language_model(Pairing(base, ()), models.store, models.hardware)),
        }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
