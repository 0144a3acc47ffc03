"""DINOv2-small (Oquab and others, 2023) as an ONNX graph, with its products in bytes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

from fcr_cli.models.dinov2 import KEPT_BLOCKS, MEAN, PATCH, SPREAD, WIDTH

_HEADS, _EPSILON = 6, 1e-6
_LARGEST_WEIGHT = 63  # seven bits, since sums of eight-bit products saturate on AVX2
_EXTENSIONS = "com.microsoft"
_PLACES = "embeddings.position_embeddings"


class _Graph:
    """Nodes in the order that they are added. An array among the inputs becomes a constant."""

    def __init__(self, tensors: Mapping[str, np.ndarray]) -> None:
        self.tensors, self.nodes, self.constants = tensors, list[Any](), list[Any]()

    def add(self, operation: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = []
        for each in inputs:
            if isinstance(each, np.ndarray):
                self.constants.append(numpy_helper.from_array(each, f"c{len(self.constants)}"))
            names.append(each if isinstance(each, str) else self.constants[-1].name)
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, names, [output], **attributes))
        return output

    def pair(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def normalised(self, x: str, name: str) -> str:
        return self.add("LayerNormalization", x, *self.pair(name), epsilon=_EPSILON)

    def linear(self, x: str, matrix: np.ndarray, bias: np.ndarray, gain: Any = 1) -> str:
        """Each output has its own scale, which takes in the layer's `gain`."""
        scales = np.abs(matrix).max(axis=1) / np.float32(_LARGEST_WEIGHT)
        whole = np.rint(matrix / scales[:, None]).astype(np.int8)
        inputs = x, whole.T.copy(), scales * gain, "", bias * gain
        return self.add("DynamicQuantizeMatMul", *inputs, domain=_EXTENSIONS)

    def block(self, x: str, name: str) -> str:
        gains = [self.tensors[f"{name}.layer_scale{n}.lambda1"] for n in (1, 2)]
        inputs = self.normalised(x, f"{name}.norm1")
        roles = [
            self.linear(inputs, *self.pair(f"{name}.attention.attention.{role}"))
            for role in ("query", "key", "value")
        ]
        gathered = self.add("MultiHeadAttention", *roles, num_heads=_HEADS, domain=_EXTENSIONS)
        joined = self.linear(gathered, *self.pair(f"{name}.attention.output.dense"), gains[0])
        x = self.add("Add", x, joined)
        hidden = self.linear(self.normalised(x, f"{name}.norm2"), *self.pair(f"{name}.mlp.fc1"))
        hidden = self.add("Gelu", hidden, domain=_EXTENSIONS)
        return self.add("Add", x, self.linear(hidden, *self.pair(f"{name}.mlp.fc2"), gains[1]))

    def embedded(self, patches: str, places: str) -> str:
        """The class token, and then each patch's. ImageNet's scaling is folded in."""
        taps, bias = self.pair("embeddings.patch_embeddings.projection")
        taps = taps.transpose(0, 2, 3, 1) / SPREAD
        bias = bias - (taps * MEAN).sum(axis=(1, 2, 3))
        pixels = self.add("Cast", patches, to=onnx.TensorProto.FLOAT)
        x = self.add("Add", self.add("MatMul", pixels, taps.reshape(WIDTH, -1).T.copy()), bias)
        first = self.tensors["embeddings.cls_token"] + self.tensors[_PLACES][:, :1]
        return self.add("Concat", first, self.add("Add", x, places), axis=1)

    def places(self, grid: str) -> str:
        """The learned vectors of the patches' places, resized as PyTorch does it."""
        learned = self.tensors[_PLACES][0, 1:]
        side = round(len(learned) ** 0.5)
        size = self.add("Concat", np.array([1, WIDTH]), grid, axis=0)
        planes = learned.T.reshape(1, WIDTH, side, side).copy()
        resized = self.add("Resize", planes, "", "", size, mode="cubic")
        rows = self.add("Reshape", resized, np.array([1, WIDTH, -1]))
        return self.add("Transpose", rows, perm=[0, 2, 1])


def built(file: Path) -> bytes:
    """From the published safetensors file.

    It takes `patches`, (1, count, pixels x 3) bytes, and their `grid`'s rows and columns. It gives
    (1, 1 + count, blocks x `WIDTH`), with the class token first.
    """
    graph, kept = _Graph(load_file(file)), []
    x = graph.embedded("patches", graph.places("grid"))
    for number in range(1, max(KEPT_BLOCKS) + 1):
        x = graph.block(x, f"encoder.layer.{number - 1}")
        if number in KEPT_BLOCKS:
            kept.append(graph.normalised(x, "layernorm"))
    tokens = graph.add("Concat", *kept, axis=2)
    value, kinds = helper.make_tensor_value_info, onnx.TensorProto
    inputs = [
        value("patches", kinds.UINT8, [1, "count", 3 * PATCH**2]),
        value("grid", kinds.INT64, [2]),
    ]
    whole = helper.make_graph(
        graph.nodes, "dinov2", inputs, [value(tokens, kinds.FLOAT, None)], graph.constants
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_EXTENSIONS, 1)]
    return helper.make_model(whole, opset_imports=versions, ir_version=8).SerializeToString()
