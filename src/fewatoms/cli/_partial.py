"""``FILE.partial``: predictions as they come, which become ``FILE`` once they are all there."""

import csv
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from fewatoms.cli._prediction_formats import CSV_COLUMNS, OutputFormat
from fewatoms.cli._tables import csv_cell
from fewatoms.errors import InputError


class PartialFile:
    """``model`` is any bytes that tell one model from another."""

    def __init__(self, output: Path, form: OutputFormat, model: bytes, resume: bool) -> None:
        output = Path(os.path.realpath(output)) if output.is_symlink() else output
        self._output, self._form = output, form
        self.path = output.with_name(f"{output.name}.partial")
        self.n_done = self.n_failed = self._kept_bytes = 0
        # The rows do not say which model made them, so a note beside them does.
        self._note, self._model = output.with_name(f".{output.name}.partial-model"), model
        if (
            resume
            and self.path.exists()
            and self._note.exists()
            and self._note.read_bytes() != model
        ):
            raise self._refusal("another model wrote it")
        self._rows = self._read_rows() if resume and self.path.exists() else iter(())

    @property
    def has_header(self) -> bool:
        return self._kept_bytes > 0

    def is_done(self, name: str) -> bool:
        """To be asked of each input in turn, until the answer is no."""
        if (row := next(self._rows, None)) is None:
            return False
        if row["input"] != (name if self._form is OutputFormat.JSONL else csv_cell(name)):
            raise self._refusal(f"it has {row['input']} where the inputs now have {name}")
        self.n_done += 1
        self.n_failed += bool(row.get("error"))
        return True

    @contextmanager
    def appending(self) -> Iterator[TextIO]:
        """After the last whole row. Call it once ``is_done`` has had its inputs."""
        if next(self._rows, None):
            raise self._refusal("it has more rows than there are inputs")
        if not self._kept_bytes:
            self.path.unlink(missing_ok=True)
        try:
            with self.path.open(
                "a", encoding="utf-8", errors="backslashreplace", newline=""
            ) as file:
                if self._output.exists():
                    shutil.copymode(self._output, self.path)
                file.truncate(self._kept_bytes)
                self._note.write_bytes(self._model)
                yield file
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(
                f"Cannot write {self.path}: {error.strerror}. Mend that, and add --resume."
            ) from error

    def finish(self) -> None:
        self.path.replace(self._output)
        self._note.unlink(missing_ok=True)

    def _read_rows(self) -> Iterator[dict[str, Any]]:
        with self.path.open("rb") as file:
            for line in file:
                if not line.endswith(b"\n"):  # Cut off in the middle.
                    return
                is_first, self._kept_bytes = not self._kept_bytes, self._kept_bytes + len(line)
                try:
                    if self._form is OutputFormat.JSONL:
                        row = json.loads(line)
                    else:
                        row = dict(zip(CSV_COLUMNS, *csv.reader([line.decode()]), strict=True))
                    row["input"]
                except (ValueError, LookupError, TypeError) as error:
                    raise self._refusal(f"it is damaged, or is not {self._form}") from error
                if not (is_first and self._form is OutputFormat.CSV):
                    yield row

    def _refusal(self, cause: str) -> InputError:
        return InputError(
            f"Cannot resume from {self.path}: {cause}. Give the same model, inputs and format, or "
            "leave out --resume to start again."
        )
