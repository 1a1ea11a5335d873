"""Whether an exported model gives ``predict``'s labels, in a bare environment and in a browser.

It needs npm and Chromium, and installs onnxruntime and onnxruntime-web into a temporary folder.
"""

import json
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from protocols import parser, print_machine, print_table, timed

import fewatoms

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def in_bare_python(folder: Path, paths: list[Path]) -> list[str]:
    command = [folder / "bare/bin/python", EXAMPLES / "run_exported.py", folder / "my.onnx", *paths]
    return [
        line.split("\t")[1] for line in subprocess.check_output(command, text=True).splitlines()
    ]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def in_browser(folder: Path, paths: list[Path]) -> list[str]:
    shutil.copytree(folder / "node_modules/onnxruntime-web/dist", folder, dirs_exist_ok=True)
    shutil.copy(EXAMPLES / "run_exported.html", folder)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/run_exported.html")
        labels = []
        for path in paths:
            page.evaluate("document.querySelector('output').textContent = ''")
            page.set_input_files("input", path)
            labels.append(page.inner_text("output:not(:empty)"))
        server.shutdown()
    return labels


def as_12_bit_grey(source: Path, target: Path) -> Path:
    for path in source.glob("*/*/*.jpg"):
        (copy := target / path.relative_to(source).with_suffix(".png")).parent.mkdir(
            parents=True, exist_ok=True
        )
        Image.fromarray(np.asarray(Image.open(path).convert("L")).astype(np.uint16) * 16).save(copy)
    return target


def main() -> None:
    grocery = parser(__doc__).parse_args().data.resolve() / "grocery"
    print_machine()
    with TemporaryDirectory() as name:
        run = partial(subprocess.run, cwd=(folder := Path(name)), check=True, capture_output=True)
        run([sys.executable, "-m", "venv", "bare"])
        run(["bare/bin/pip", "install", "onnxruntime", "numpy", "pillow"])
        run(["npm", "install", "--ignore-scripts", "--prefix", ".", "onnxruntime-web"])
        grey = as_12_bit_grey(grocery, folder / "grey")
        default, dsdl = fewatoms.train(grocery), fewatoms.train(grocery, method="dsdl")
        cases = [
            ("Photo default", default, grocery, None, in_bare_python),
            ("The same, `--precision float`", default, grocery, "float", in_bare_python),
            ("Photo default, 16-bit grey", fewatoms.train(grey), grey, None, in_bare_python),
            ("`dsdl` on pixels", dsdl, grocery, None, in_bare_python),
            ("Photo default, in Chromium", default, grocery, None, in_browser),
            ("`dsdl`, in Chromium", dsdl, grocery, None, in_browser),
        ]

        def row(
            title: str, model: fewatoms.Model, data: Path, precision: str, classify: object
        ) -> tuple:
            model.export(folder / "my.onnx", precision=precision)
            (folder / "my.json").write_text(json.dumps({"classes": model.classes}))
            paths = sorted((data / "test").glob("*/*"))
            seconds, labels = timed(partial(classify, folder, paths))
            same = np.mean(np.array(labels) == [each.label for each in model.predict(paths)])
            right = np.mean(np.array(labels) == [path.parent.name for path in paths])
            size = (folder / "my.onnx").stat().st_size / 1e6
            figures = (
                f"{size:.1f}",
                f"{same:.1%}",
                f"{right:.1%}",
                f"{1e3 * seconds / len(paths):.0f}",
            )
            return title, *figures

        header = ("", "MB", "Same label", "Accuracy", "ms a photo")
        print_table(header, (row(*case) for case in cases))


if __name__ == "__main__":
    main()
