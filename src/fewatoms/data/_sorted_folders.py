"""Reading labels from folders that ``predict --sort-into`` filled."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from fewatoms.data._ledger import LEDGER_NAME, Ledger, Standing, portable, top_folder


class SortedFolders(NamedTuple):
    """What the ledgers in and below a labelled folder say."""

    labels: dict[Path, str]  # of their class folders
    standings: dict[Path, Standing]
    unwanted: dict[Path, str]  # images to leave out, each with the reason
    exist: bool


def read_ledgers(folders: list[Path], images: list[Path]) -> SortedFolders:
    ledgers = {
        folder: Ledger.read(folder) for folder in folders if (folder / LEDGER_NAME).is_file()
    }
    found = SortedFolders({}, {}, {}, exist=bool(ledgers))
    if not ledgers:
        return found
    for folder in folders:
        ledger = ledgers.get(folder.parent)
        if ledger and (name := portable(folder.name)) in ledger.labels:
            found.labels[folder] = ledger.labels[name]
    in_classes = defaultdict(list)
    for image in images:
        if root := next((folder for folder in image.parents if folder in ledgers), None):
            if top_folder(ledgers[root].place_of(image)) in ledgers[root].rolls:
                found.unwanted[image] = "originals that were sorted from"
            else:
                in_classes[root].append(image)
    for root, paths in in_classes.items():
        found.standings.update(ledgers[root].standings(paths))
    for image, standing in found.standings.items():
        if standing.is_overruled:
            found.unwanted[image] = "that you copied to another folder"
    return found
