"""Turn a trained network into the ONNX file that the package runs."""

import io
import warnings
from collections.abc import Mapping

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from fcr_cli.models.dinov2 import KEPT_BLOCKS, WIDTH
from training.nets.networks import DeepNetwork

_OPSET = 17
_FEWEST_HALVED = 500  # smaller constants keep their precision


def exported(net: torch.nn.Module) -> bytes:
    """A tree's network, for one image of any size."""
    inputs = {"image": torch.zeros(1, 67, 83, 3, dtype=torch.uint8)}
    if isinstance(net, DeepNetwork):
        inputs["tokens"] = torch.ones(1, 6, 7, len(KEPT_BLOCKS), WIDTH)
    return traced(net, inputs, dict.fromkeys(inputs, (1, 2)), ["edges", "embeddings"])


def traced(
    net: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    free_axes: Mapping[str, tuple[int, ...]],
    outputs: list[str],
) -> bytes:
    """`inputs` are an example. The weights are stored in 16 bits, and run in 32."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # that the tracing exporter is the older one
        torch.onnx.export(
            net.cpu().eval(),
            tuple(inputs.values()),
            file,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: list(axes) for name, axes in free_axes.items()},
            opset_version=_OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    for constant in model.graph.initializer:
        values = numpy_helper.to_array(constant)
        if values.dtype == np.float32 and values.size >= _FEWEST_HALVED:
            name, half = constant.name, f"{constant.name}.half"
            constant.CopyFrom(numpy_helper.from_array(values.astype(np.float16), half))
            widening = helper.make_node("Cast", [half], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widening)
    return model.SerializeToString()
