"""A folder's name for each label, which Linux, macOS and Windows all keep as it is."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Iterable

# Where ``predict --sort-into`` parks the photos that it gives no class.
UNSURE_FOLDER, UNFAMILIAR_FOLDER = "_unsure", "_unfamiliar"
PARKING_FOLDERS = (UNSURE_FOLDER, UNFAMILIAR_FOLDER)
# Recycle bins, snapshots and indexes. Most of Linux's and macOS's are hidden by a dot instead.
_SYSTEM_FOLDERS = (
    r"\$recycle\.bin|(?-i:RECYCLER)|system volume information|found\.\d{3}|config\.msi"  # Windows
    r"|\$(windows\.~\w+|winreagent|sysreset)"
    r"|__macosx|network trash folder|temporary items|thevolumesettingsfolder|backups\.backupdb"
    r"|[#@~](recycle|snapshots?)|@(eadir|recently-snapshot|sharesnap|__thumb|transcode|tmp)"  # NAS
    r"|@gmt-[\d.-]+|~snapsht|lost\+found|__pycache__"
)
_SYSTEM_FOLDER = re.compile(_SYSTEM_FOLDERS, re.IGNORECASE)

_MAX_BYTES = 100  # Windows allows a whole path 260 characters.
_REFUSED = re.compile(r'^[. ]|[. ]\Z|[\x00-\x1f\x7f/\\:*?"<>|\ud800-\udfff]')
_RESERVED = re.compile(
    r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?|"
    + "|".join([*PARKING_FOLDERS, _SYSTEM_FOLDERS]),
    re.IGNORECASE,
)


def is_system_folder(name: str) -> bool:
    return _SYSTEM_FOLDER.fullmatch(name) is not None


def folder_names(labels: Iterable[str], existing: dict[str, str]) -> dict[str, str]:
    """Each label's folder. ``existing`` has the label of each folder that is there already."""
    names = {label: name for name, label in existing.items()}
    taken = set(map(folded, existing))
    # A label that can be a name as it stands has the first claim on that name.
    for label in sorted(
        set(labels) - set(names), key=lambda label: (escaped(label) != label, label)
    ):
        name = escaped(label)
        while not name or folded(name) in taken or len(name.encode()) > _MAX_BYTES:
            start = name.encode()[: _MAX_BYTES - 9].decode(errors="ignore")
            name = f"{start}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"
        names[label] = name
        taken.add(folded(name))
    return names


def spelled_labels(names: Iterable[str], labels: Collection[str]) -> dict[str, str]:
    """The label for each of these folders that spells one, as N%2FA spells N/A."""
    spellings = {escaped(label): label for label in labels}
    return {name: spellings[name] for name in names if name in spellings and name not in labels}


def escaped(label: str) -> str:
    """The label, with a code such as %2F for each character that a system refuses or hides."""
    name = _REFUSED.sub(lambda match: f"%{ord(match[0]):02X}", label)
    return f"%{ord(name[0]):02X}{name[1:]}" if _RESERVED.fullmatch(name) else name


def folded(name: str) -> str:
    """The same text for any two names that Windows or macOS takes for one."""
    return unicodedata.normalize("NFD", name).upper().casefold()
