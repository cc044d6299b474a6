"""Writes a Llama-shaped model as ONNX graphs with 8-bit weights.

ONNX Runtime's MatMulNBits quantises activations block by block, so the few huge ones that these models carry do not
drown the rest, as they do with one scale a tensor.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

FORMAT_VERSION = 1
BLOCK = 32
MAX_POSITIONS = 8192
BODY, HEAD, EMBEDDINGS = "body.onnx", "head.onnx", "embeddings.npy"
LARGEST_WIDTH = 1024  # A wider model's graph would pass protobuf's limit of 2 GB.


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
    head = _Graph()
    head.save(folder / HEAD, [head.linear(head.input("states"), embeddings)])
    body = _Graph()
    body.save(folder / BODY, _body(body, network))


def _body(graph: "_Graph", network: Any) -> list[str]:
    """Takes embeddings, positions, an additive mask and the cache. Gives the last states and the longer cache."""
    config, model = network.config, network.base_model
    heads, shared_heads, size = config.num_attention_heads, config.num_key_value_heads, config.head_dim
    states, positions, mask = graph.input("states"), graph.input("positions", TensorProto.INT64), graph.input("mask")
    rotations = model.rotary_emb(torch.zeros(1), torch.arange(min(config.max_position_embeddings, MAX_POSITIONS))[None])
    cos, sin = (graph.constant(table[0, :, : size // 2]) for table in rotations)
    split = graph.constant(torch.tensor([heads, shared_heads, shared_heads]) * size)

    def normalise(value: str, layer: Any) -> str:
        return graph.node("RMSNormalization", value, graph.constant(layer.weight), epsilon=config.rms_norm_eps)[0]

    def rotate(value: str, count: int) -> str:
        return graph.node("RotaryEmbedding", value, cos, sin, positions, num_heads=count)[0]

    cache = []
    for index, layer in enumerate(model.layers):
        attention, mlp = layer.self_attn, layer.mlp
        together = torch.cat([attention.q_proj.weight, attention.k_proj.weight, attention.v_proj.weight])
        projected = graph.linear(normalise(states, layer.input_layernorm), together)
        query, key, value = graph.node("Split", projected, split, axis=-1, outputs=3)
        past = graph.input(f"keys{index}"), graph.input(f"values{index}")
        inputs = (rotate(query, heads), rotate(key, shared_heads), value, mask, *past)
        attended, *present = graph.node("Attention", *inputs, q_num_heads=heads, kv_num_heads=shared_heads, outputs=3)
        cache += present
        (states,) = graph.node("Add", states, graph.linear(attended, attention.o_proj.weight))

        normalised = normalise(states, layer.post_attention_layernorm)
        gate = graph.linear(normalised, mlp.gate_proj.weight)
        (gate,) = graph.node("QuickGelu", gate, alpha=1.0, domain="com.microsoft")  # With alpha 1 it is SiLU.
        (gated,) = graph.node("Mul", gate, graph.linear(normalised, mlp.up_proj.weight))
        (states,) = graph.node("Add", states, graph.linear(gated, mlp.down_proj.weight))
    return [normalise(states, model.norm), *cache]


class _Graph:
    def __init__(self) -> None:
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

    def linear(self, value: str, weight: torch.Tensor) -> str:
        # ONNX Runtime's own quantiser is as accurate, but needs the whole graph in float32 first. For the 135M model
        # it takes over three times as long, and a gigabyte more.
        blocks = weight.float().reshape(len(weight), -1, BLOCK)
        scales = (blocks.abs().amax(-1) / 127).clamp(min=1e-12)
        packed = ((blocks / scales[..., None]).round() + 128).to(torch.uint8)
        shape = {"N": weight.shape[0], "K": weight.shape[1], "bits": 8, "block_size": BLOCK}
        inputs = (value, self.constant(packed), self.constant(scales))
        return self.node("MatMulNBits", *inputs, **shape, accuracy_level=4, domain="com.microsoft")[0]

    def save(self, path: Path, outputs: list[str]) -> None:
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, path.stem, self._inputs, results, self._constants)
        operators = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=11)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.weights")
