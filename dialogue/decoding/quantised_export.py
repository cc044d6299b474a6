"""Writes a Llama-shaped model as ONNX graphs with 8-bit weights, or 4-bit ones if it is large.

ONNX Runtime's MatMulNBits quantises activations block by block, so the few huge ones that these models carry do not
drown the rest, as they do with one scale a tensor.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from dialogue.decoding.interface import inner_depth

FORMAT_VERSION = 2
BLOCK = 32
MAX_POSITIONS = 8192
BODY, HEAD, EMBEDDINGS = "body.onnx", "head.onnx", "embeddings.npy"
# A wider model's graph would pass protobuf's limit of 2 GB.
LARGEST_WIDTH, LARGEST_8_BIT_WIDTH = 2048, 1024
STEPS_TRIED = (8.0, 7.5, 7.0, 8.5)


def can_export(config: dict[str, Any]) -> bool:
    """By a model's config.json."""
    plain = not (config.get("attention_bias") or config.get("mlp_bias")) and config.get("hidden_act") == "silu"
    tied = config.get("model_type") == "llama" and config.get("tie_word_embeddings")
    return bool(plain and tied and config["hidden_size"] <= LARGEST_WIDTH) and all(
        config[size] % BLOCK == 0 for size in ("hidden_size", "intermediate_size")
    )


@torch.no_grad()
def export(network: Any, folder: Path) -> None:
    embeddings = network.get_input_embeddings().weight
    np.save(folder / EMBEDDINGS, embeddings.half().numpy())
    head = _Graph(8)
    head.save(folder / HEAD, [head.linear(head.input("states"), embeddings)])
    body = _Graph(8 if network.config.hidden_size <= LARGEST_8_BIT_WIDTH else 4)
    body.save(folder / BODY, _body(body, network))


def _body(graph: "_Graph", network: Any) -> list[str]:
    """From embeddings, positions, an additive mask and the cache, to the last states, inner ones and more cache."""
    config, model = network.config, network.base_model
    heads, shared_heads, size = config.num_attention_heads, config.num_key_value_heads, config.head_dim
    states, positions, mask = graph.input("states"), graph.input("positions", TensorProto.INT64), graph.input("mask")
    rotations = model.rotary_emb(torch.zeros(1), torch.arange(min(config.max_position_embeddings, MAX_POSITIONS))[None])
    cos, sin = (graph.constant(table[0, :, : size // 2].float()) for table in rotations)
    split = graph.constant(torch.tensor([heads, shared_heads, shared_heads]) * size)

    def normalise(value: str, layer: Any) -> str:
        return graph.node("RMSNormalization", value, graph.constant(layer.weight.float()), epsilon=config.rms_norm_eps)[
            0
        ]

    def rotate(value: str, count: int) -> str:
        return graph.node("RotaryEmbedding", value, cos, sin, positions, num_heads=count)[0]

    cache, inner = list[str](), states
    for index, layer in enumerate(model.layers):
        attention, mlp = layer.self_attn, layer.mlp
        together = torch.cat([attention.q_proj.weight, attention.k_proj.weight, attention.v_proj.weight])
        projected = graph.linear(normalise(states, layer.input_layernorm), together)
        query, key, value = graph.node("Split", projected, split, axis=-1, outputs=3)
        past = graph.input(f"keys{index}"), graph.input(f"values{index}")
        new = [graph.reshape(item, -1, shared_heads, size) for item in (rotate(key, shared_heads), value)]
        attended = _attention(graph, rotate(query, heads), past, new, mask, config)
        cache += new
        (states,) = graph.node("Add", states, graph.linear(attended, attention.o_proj.weight))

        normalised = normalise(states, layer.post_attention_layernorm)
        gate = graph.linear(normalised, mlp.gate_proj.weight)
        (gate,) = graph.node("QuickGelu", gate, alpha=1.0, domain="com.microsoft")  # With alpha 1 it is SiLU.
        (gated,) = graph.node("Mul", gate, graph.linear(normalised, mlp.up_proj.weight))
        (states,) = graph.node("Add", states, graph.linear(gated, mlp.down_proj.weight))
        inner = states if index + 1 == inner_depth(config) else inner
    return [normalise(states, model.norm), inner, *cache]


def _attention(graph: "_Graph", query: str, past: Sequence[str], new: Sequence[str], mask: str, config: Any) -> str:
    """Keys and values are [tokens, heads, width]. ONNX's own operator would copy the whole cache at every step."""
    heads, shared_heads, size = config.num_attention_heads, config.num_key_value_heads, config.head_dim

    def product(left: str, right: str, **attributes: Any) -> str:
        return graph.node("FusedMatMul", left, right, transBatchB=1, domain="com.microsoft", **attributes)[0]

    (query,) = graph.node("Transpose", graph.reshape(query, -1, heads, size), perm=[1, 0, 2])
    grouped = graph.reshape(query, shared_heads, -1, size)
    scores = [product(grouped, keys, transB=1, alpha=size**-0.5) for keys in (past[0], new[0])]
    (joined,) = graph.node("Concat", *scores, axis=-1)
    (by_head,) = graph.node("Concat", graph.constant(torch.tensor([heads])), *graph.node("Shape", mask), axis=0)
    (weights,) = graph.node("Softmax", *graph.node("Add", *graph.node("Reshape", joined, by_head), mask))
    (lengths,) = graph.node("Concat", *(graph.node("Shape", item, start=-1)[0] for item in scores), axis=0)
    parts = graph.node(
        "Split", *graph.node("Reshape", weights, *graph.node("Shape", joined)), lengths, axis=-1, outputs=2
    )
    (attended,) = graph.node("Add", product(parts[0], past[1]), product(parts[1], new[1]))
    (attended,) = graph.node("Transpose", graph.reshape(attended, heads, -1, size), perm=[1, 0, 2])
    return graph.reshape(attended, 1, -1, heads * size)


def _eight_bits(blocks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    scales = (blocks.abs().amax(-1) / 127).clamp(min=1e-12)
    return ((blocks / scales[..., None]).round() + 128).to(torch.uint8), scales


def _four_bits(blocks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each block's largest weight goes to the longer side of -8 to 7, at whichever of a few scales fits best."""
    largest = blocks.gather(-1, blocks.abs().argmax(-1, keepdim=True))
    largest = torch.where(largest == 0, 1e-12, largest)
    levels = torch.stack([(blocks * (-steps / largest)).round_().clamp_(-8, 7) for steps in STEPS_TRIED])
    overlaps = (levels * blocks).sum(-1)
    scales = overlaps / levels.square().sum(-1).clamp(min=1)
    best = (scales * overlaps).max(0, keepdim=True).indices
    packed = (levels.take_along_dim(best[..., None], 0)[0] + 8).to(torch.uint8)
    return packed[..., ::2] | packed[..., 1::2] << 4, scales.gather(0, best)[0]


class _Graph:
    def __init__(self, bits: int) -> None:
        self._bits = bits
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._constants: list[TensorProto] = []

    def input(self, name: str, kind: int = TensorProto.FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, None))
        return name

    def constant(self, value: torch.Tensor) -> str:
        self._constants.append(numpy_helper.from_array(value.detach().numpy(), f"c{len(self._constants)}"))
        return str(self._constants[-1].name)

    def node(self, operator: str, *inputs: str, outputs: int = 1, **attributes: Any) -> list[str]:
        names = [f"n{len(self._nodes)}_{index}" for index in range(outputs)]
        self._nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names

    def reshape(self, value: str, *shape: int) -> str:
        return self.node("Reshape", value, self.constant(torch.tensor(shape)))[0]

    def linear(self, value: str, weight: torch.Tensor) -> str:
        # ONNX Runtime's own quantiser is as accurate, but needs the whole graph in float32 first. For the 135M model
        # it takes over three times as long, and a gigabyte more.
        quantise = _eight_bits if self._bits == 8 else _four_bits
        # A few rows at a time, which stay in the processor's cache.
        parts = [quantise(rows.float().unflatten(1, (-1, BLOCK))) for rows in weight.split(64)]
        packed, scales = (torch.cat(part) for part in zip(*parts, strict=True))
        shape = {"N": weight.shape[0], "K": weight.shape[1], "bits": self._bits, "block_size": BLOCK}
        inputs = (value, self.constant(packed), self.constant(scales))
        return self.node("MatMulNBits", *inputs, **shape, accuracy_level=4, domain="com.microsoft")[0]

    def save(self, path: Path, outputs: list[str]) -> None:
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, path.stem, self._inputs, results, self._constants)
        operators = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=11)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.weights")
