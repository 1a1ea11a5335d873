"""fewatoms explain"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewatoms._text import plain
from fewatoms.cli import _options as options
from fewatoms.cli._guard import claimed_output
from fewatoms.cli._output import notice, print_table

if TYPE_CHECKING:
    from fewatoms.model import Explanation


def explain(
    model_path: options.ModelPath,
    image: Annotated[
        str, typer.Argument(metavar="IMAGE", help="An image, or a sample such as file.npz[3].")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="PNG", readable=False, help="Draw it, as .png, .svg or .pdf."
        ),
    ] = None,
    no_heat_map: Annotated[
        bool, typer.Option("--no-heat-map", help="Save the time of finding where the evidence is.")
    ] = False,
    photos: options.Photos = None,
    images: options.Images = None,
    columns: options.Columns = None,
    threads: options.Threads = None,
) -> None:
    """Show the training images and the numbers behind one prediction, and where its evidence is."""
    from fewatoms.model import load

    with claimed_output(output, [model_path, Path(image)], "picture"):
        explanation = load(model_path).explain(
            image,
            photos=photos,
            images=images,
            columns=options.parse_columns(columns),
            heat_map=not no_heat_map,
        )
        _print(explanation)
        if output:
            from fewatoms.reports import draw_explanation, save_plot

            save_plot(draw_explanation(explanation), output)
    notice(f"Wrote {output}." if output else "-o why.png draws this, with the images.")


def _print(explanation: "Explanation") -> None:
    for leader in explanation.leaders:
        print(plain(f"{leader.label}: {leader.summary}"))
        rows = [("", f"{each.weight:+.3f}", each.name) for each in leader.examples]
        for atom in leader.atoms:
            near = ", ".join(each.name for each in atom.nearest)
            rows.append(("", f"{atom.weight:+.3f}", f"an atom near {near}" if near else "an atom"))
        print_table(rows or [("", "no weight at all")])
    if explanation.where:
        print(plain(explanation.where))
    print(*map(plain, [*explanation.prediction.doubts, *explanation.notes]), sep="\n")
