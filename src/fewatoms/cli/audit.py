"""fewatoms audit"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewatoms._runtime.atomic import write_text
from fewatoms._text import percent
from fewatoms.cli import _options as options
from fewatoms.cli._guard import claimed_output
from fewatoms.cli._output import notice, print_table

if TYPE_CHECKING:
    from fewatoms.model import Audit

_SHOWN = 20


def audit(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", readable=False, help="As for train, or images that have no labels."
        ),
    ],
    as_json: options.Json = False,
    report: options.Report = None,
    encoder: options.EncoderName = "auto",
    group_by: options.GroupBy = "auto",
    image_size: options.ImageSize = None,
    views: options.Views = None,
    no_mirror: options.NoMirror = False,
    contrast: options.Contrast = False,
    grey: options.Grey = False,
    channels: options.Channels = None,
    split: options.Split = None,
    image_shape: options.ImageShape = None,
    images: options.Images = None,
    columns: options.Columns = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Find copies, outliers, and labels that are probably wrong.

    It needs no labels, and changes nothing.
    """
    from fewatoms.model import audit as audit_data

    with claimed_output(report, [data], "page"):
        result = audit_data(
            data,
            group_by=group_by,
            device=device,
            progress=True,
            notify=notice,
            **options.data_keywords(split, image_shape, images, columns),
            **options.encoder_keywords(
                encoder, image_size, views, no_mirror, contrast, grey, channels
            ),
        )
        print(json.dumps(result.to_dict())) if as_json else _print(result)
        if report:
            from fewatoms.reports import audit_report

            write_text(report, audit_report(result))
            notice(f"Wrote {report}.")


def _print(result: "Audit") -> None:
    sections: dict[str, Sequence[Sequence[str]]] = {
        "Unreadable files": list(result.unreadable.items()),
        **{
            kind: [[" = ".join(own)] for own in sets]
            for kind, sets in result.copies_by_kind.items()
        },
        "Outliers, furthest first": [
            (f"{each.remoteness:.1f} times the usual distance", each.input)
            for each in result.outliers
        ],
    }
    if result.has_labels:
        sections["Suspect labels, worst first"] = [
            (
                f"{each.label} ({percent(each.label_probability)})",
                f"looks like {each.suggested} ({percent(each.suggested_probability)})",
                each.input,
            )
            for each in result.suspect_labels
        ]
    for title, rows in sections.items():
        print(f"{title}: {len(rows) or 'none'}")
        if rows:
            print_table([("", *row) for row in rows[:_SHOWN]])
        if len(rows) > _SHOWN:
            print(f"  and {len(rows) - _SHOWN} more, which --json lists")
