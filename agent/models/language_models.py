"""Loads a language model in the fastest form that suits it and the hardware."""

import hashlib
import sys
from pathlib import Path

import torch

from agent.models.cpu_kernels import release_memory
from agent.models.hardware import Hardware
from agent.models.store import ModelStore, sha256
from agent.models.weights import Pairing, read_config
from dialogue.decoding.causal import CausalModel
from dialogue.decoding.interface import Scorer
from dialogue.decoding.quantised import QuantisedModel
from dialogue.decoding.quantised_export import FORMAT_VERSION, LARGEST_8_BIT_WIDTH, can_export, export
from dialogue.decoding.seq2seq import Seq2SeqModel
from dialogue.models.adapters import read_adapter
from dialogue.replies.prompts import chat_prompt, example_prompt, marked_prompt, utterance_prompt
from dialogue.replies.speaker import Speaker


def load_speaker(pairing: Pairing, store: ModelStore, hardware: Hardware) -> Speaker:
    if read_config(pairing.base).get("is_encoder_decoder"):
        if pairing.adapters:
            raise ValueError("a sequence-to-sequence speaker takes no adapter; leave weights.speaker empty")
        return Speaker(Seq2SeqModel(pairing.base, hardware.device, hardware.dtype), utterance_prompt, tuned=False)
    model = load_language_model(pairing, store, hardware)
    if not pairing.adapters:
        return Speaker(model, example_prompt, tuned=False)
    _, facts = read_adapter(pairing.adapters[0])
    return Speaker(model, chat_prompt if facts.get("prompt") == "chat" else marked_prompt, tuned=True)


def load_language_model(pairing: Pairing, store: ModelStore, hardware: Hardware) -> Scorer:
    if exported := prepare_quantised(pairing, store, hardware):
        with store.loading(exported):
            return QuantisedModel(pairing.base, exported, hardware.threads)
    if hardware.device != "cpu":
        return CausalModel(*pairing, hardware.device, hardware.dtype)
    model = CausalModel(*pairing, "cpu")
    hardware.speed_up(model.network.base_model)
    return model


def prepare_quantised(pairing: Pairing, store: ModelStore, hardware: Hardware) -> Path | None:
    """The model with its adapters folded in, converted on first use. None if it is to run in PyTorch."""
    if hardware.device != "cpu" or not hardware.reduced or not can_export(read_config(pairing.base)):
        return None

    def convert(folder: Path) -> None:
        print("Converting a language model for the CPU", file=sys.stderr)
        # Four bits lose far more than bfloat16 does, and it halves the memory that converting takes.
        dtype = torch.bfloat16 if read_config(pairing.base)["hidden_size"] > LARGEST_8_BIT_WIDTH else torch.float32
        export(CausalModel(*pairing, "cpu", dtype).network, folder)
        release_memory()

    return store.converted(f"quantised-{FORMAT_VERSION}-{fingerprint(pairing)}", convert)


def fingerprint(pairing: Pairing) -> str:
    """Changes with the base model's files and with the adapters' contents."""
    files = [(str(file.resolve()), file.stat().st_mtime_ns) for file in sorted(pairing.base.glob("*.safetensors"))]
    return hashlib.sha256(repr((files, [sha256(path) for path in pairing.adapters])).encode()).hexdigest()[:16]
