"""fewatoms methods"""


def methods() -> None:
    """List the methods that train can use."""
    from fewatoms.model import METHODS

    width = max(map(len, METHODS)) + 2
    print(f"{'auto':{width}}The default. For photos, kcrc on dinov2-small. For small images, the")
    print(f"{'':{width}}best of kcrc, src and dsrc-supervised on held-out samples.")
    for method in METHODS.values():
        exports = " Exports to ONNX." * method.exports
        print(f"\n{method.name:{width}}{method.summary}")
        print(f"{'':{width}}fewatoms.{method.estimator}. Source: {method.source}.{exports}")
