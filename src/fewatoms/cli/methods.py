"""fewatoms methods"""


def methods() -> None:
    """List the methods that train can use."""
    from fewatoms._methods import METHODS

    width = max(map(len, METHODS)) + 2
    print(f"{'auto':{width}}The default. For photos, kcrc on dinov2-small. For small images, the")
    print(f"{'':{width}}best of kcrc, src and dsrc-supervised on held-out samples. Without the")
    print(f"{'':{width}}extra 'torch', edge maps take the place of the last. On up to 1,500")
    print(f"{'':{width}}small images of at least 24x24, kcrc on dinov2-small enters too.")
    for method in METHODS.values():
        extra = " Needs the extra 'torch'." if method.needs_torch else ""
        print(f"\n{method.name:{width}}{method.summary}")
        print(f"{'':{width}}fewatoms.{method.class_name}. Source: {method.source}.{extra}")
