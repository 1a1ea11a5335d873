"""A pretrained network alone, without the steps around it, as an ONNX graph."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

import onnx

from fewatoms._arrays import Array
from fewatoms.encoders._graph import inputs_of

POSITIONS = "pos_embed"  # the weights of a transformer that depend on the image's size


class BackboneGraph(NamedTuple):
    """From a (1, 3, size, size) image to what ``Backbone`` gives of it."""

    model: onnx.ModelProto  # Until it is filled, the weights are further inputs.
    size: int
    parts: Sequence[int]  # the widths of the parts of a view's vector
    licence: str
    repository: str
    revision: str
    float_layers: list[str] | None = None  # that int8 would harm, where that is known

    def filled(self, weights: dict[str, Array]) -> "BackboneGraph":
        """With ``weights`` in place of the inputs that have their names.

        It takes them out of ``weights`` as it goes, since they may fill gigabytes.
        """
        model = deepcopy(self.model)
        graph = model.graph
        values = {each.name: weights.pop(each.name) for each in graph.input if each.name in weights}
        for each in [each for each in graph.input if each.name in values]:
            graph.input.remove(each)
        # Only a matrix that is stored the way it is used can become int8.
        for node in [n for n in graph.node if n.op_type == "Transpose" and n.input[0] in values]:
            if values[node.input[0]].ndim == 2:
                values[node.output[0]] = values[node.input[0]].T
                graph.node.remove(node)
        read = {name for node in graph.node for name in inputs_of(node)}
        for name in [name for name in values if name in read]:
            graph.initializer.append(onnx.numpy_helper.from_array(values.pop(name), name))
        return self._replace(model=model)
