"""A whole model as one ONNX file."""

from fewatoms.model.export._export import export

__all__ = ["export"]
