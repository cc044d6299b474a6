"""Loads a language model in the fastest form that suits it and the hardware."""

import hashlib
import sys
from pathlib import Path

import onnx

from agent.models.cpu_kernels import release_memory
from agent.models.hardware import Hardware
from agent.models.store import ModelStore, sha256
from agent.models.weights import Pairing, read_config
from dialogue.decoding.causal import CausalModel
from dialogue.decoding.int8 import Int8Model
from dialogue.decoding.int8_export import FORMAT_VERSION, HEAD, can_export, export
from dialogue.decoding.interface import Scorer
from dialogue.decoding.seq2seq import Seq2SeqModel
from dialogue.replies.prompts import example_prompt, tuned_prompt, utterance_prompt
from dialogue.replies.speaker import Speaker


def load_speaker(pairing: Pairing, store: ModelStore, hardware: Hardware) -> Speaker:
    if read_config(pairing.base).get("is_encoder_decoder"):
        if pairing.adapters:
            raise ValueError("a sequence-to-sequence speaker takes no adapter; leave weights.speaker empty")
        return Speaker(Seq2SeqModel(pairing.base, hardware.device, hardware.dtype), utterance_prompt, tuned=False)
    model, tuned = load_language_model(pairing, store, hardware), bool(pairing.adapters)
    return Speaker(model, tuned_prompt if tuned else example_prompt, tuned)


def load_language_model(pairing: Pairing, store: ModelStore, hardware: Hardware) -> Scorer:
    if exported := prepare_int8(pairing, store, hardware):
        with store.loading(exported):
            onnx.load(exported / HEAD)  # The model opens this part only when it is first used.
            return Int8Model(pairing.base, exported, hardware.threads)
    if hardware.device != "cpu":
        return CausalModel(*pairing, hardware.device, hardware.dtype)
    model = CausalModel(*pairing, "cpu")
    hardware.speed_up(model.network.base_model)
    return model


def prepare_int8(pairing: Pairing, store: ModelStore, hardware: Hardware) -> Path | None:
    """The model with its adapters folded in, converted on first use. None if it is to run in PyTorch."""
    if hardware.device != "cpu" or not hardware.reduced or not can_export(read_config(pairing.base)):
        return None

    def convert(folder: Path) -> None:
        print("Converting a language model to int8", file=sys.stderr)
        export(CausalModel(*pairing, "cpu").network, folder)
        release_memory()

    return store.converted(f"int8-{FORMAT_VERSION}-{fingerprint(pairing)}", convert)


def fingerprint(pairing: Pairing) -> str:
    """Changes with the base model's files and with the adapters' contents."""
    files = [(str(file.resolve()), file.stat().st_mtime_ns) for file in sorted(pairing.base.glob("*.safetensors"))]
    return hashlib.sha256(repr((files, [sha256(path) for path in pairing.adapters])).encode()).hexdigest()[:16]
