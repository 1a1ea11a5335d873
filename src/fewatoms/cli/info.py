"""fewatoms info"""

import json
from collections import Counter
from dataclasses import asdict

from fewatoms._text import plain
from fewatoms.cli import _options as options
from fewatoms.cli._output import print_table


def info(model_path: options.ModelPath, as_json: options.Json = False) -> None:
    """Describe a saved model."""
    from fewatoms.model import assessment, load

    model = load(model_path)
    record, licence = model.record, model.encoder.licence
    sizes = dict(sorted(Counter(record.samples.labels.tolist()).items()))
    encoder = f"{model.encoder}, then {model.embedding}" if model.embedding else str(model.encoder)
    if as_json:
        facts = {
            "method": model.method,
            "params": model.params,
            "chosen": record.chosen,
            "input": asdict(model.format),
            "encoder": encoder,
            "encoder_licence": licence,
            "estimate": asdict(model.estimate),
            "classes": model.classes,
            "class_sizes": sizes,
            "calibration": {
                name: value
                for name, value in asdict(model.calibration).items()
                if name != "max_error"  # It belongs to one use, and not to the file.
            },
            "holds_training_images": model.holds_training_images,
            "holds_thumbnails": bool(record.thumbnails),
            "loss_history": record.loss_history,
        }
        print(json.dumps(facts))
        return
    print_table(
        [
            ("method", model.title()),
            ("input", model.format),
            ("encoder", f"{encoder}, {model.head.n_features} features"),
            *([("encoder's licence", licence)] if licence else []),
            *([("kernels", blend)] if (blend := model.head.summary) else []),
            ("trained on", f"{sum(sizes.values())} samples in {len(sizes)} classes"),
            ("calibrated on", f"{model.calibration.n_held_out} held-out samples"),
            ("holds its training samples", "yes" if model.holds_training_images else "no"),
            *([("holds thumbnails of them", "yes")] if record.thumbnails else []),
            *(
                (f"{stage} loss", f"{losses[0]:.4g} to {losses[-1]:.4g} in {len(losses)} epochs")
                for stage, losses in record.loss_history.items()
                if losses
            ),
        ]
    )
    print("", *map(plain, assessment(model)), "", sep="\n")
    values = model.params | {name: f"{value} (auto)" for name, value in record.chosen.items()}
    print_table([("parameter", "value"), *values.items()])
    print()
    print_table([("class", "samples"), *sizes.items()])
