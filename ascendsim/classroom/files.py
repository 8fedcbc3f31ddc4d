"""Folders and zips as one tree of files. A zip is opened, and a file unpacked, only when somebody asks for it."""

import io
import os
import re
import struct
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple
from unicodedata import normalize

from charset_normalizer import from_bytes

from ..grading.notebook import UnreadableError
from ..text import _

MEGABYTE = 2**20
MAX_ZIP_DEPTH, MAX_FOLDER_DEPTH = 3, 40
MAX_ENTRIES, MAX_INDEX_BYTES = 200_000, 48 * MEGABYTE  # of one zip or folder, whose index is held in memory
MAX_STUDENT_FILES, MAX_STUDENT_MEGABYTES = 500, 1000
_CLUTTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "venv", "thumbs.db", "desktop.ini"}


class File(NamedTuple):
    parts: tuple[str, ...]  # its place in the tree; a zip on the way keeps its ".zip"; an empty folder ends in ""
    path: Path  # the file itself, or the outermost zip that holds it
    members: tuple[int, ...] = ()  # its number in each zip on the way
    size: int = 0
    problem: str = ""  # why it cannot be read

    @property
    def name(self) -> str:
        return "/".join(self.parts) or self.path.name

    def ends_with(self, *suffixes: str) -> bool:
        return (self.parts[-1] if self.parts else self.path.name).lower().endswith(suffixes)


@dataclass
class Allowance:
    """What has been opened for one student. Each has their own, so that nobody can use up another's."""

    files: int = 0
    size: int = 0
    entries: int = 0

    def take(self, file: File) -> None:
        if file.problem:
            raise UnreadableError(file.problem)
        size = 0 if file.ends_with(".zip") and not file.members else file.size  # a zip on disk is read in place
        too_large = self.size + size > MAX_STUDENT_MEGABYTES * MEGABYTE
        if too_large or self.files >= MAX_STUDENT_FILES or self.entries > MAX_ENTRIES:
            limits = {"files": MAX_STUDENT_FILES, "megabytes": MAX_STUDENT_MEGABYTES, "entries": MAX_ENTRIES}
            raise UnreadableError(
                _(
                    "{name} was not opened: one student may have {files} notebooks and zips, {megabytes} MB of them, "
                    "and {entries} entries in zips.",
                    name=file.name,
                    **limits,
                )
            )
        self.files += 1
        self.size += size


class Tree:
    """A damaged file raises UnreadableError. An OSError is the grader's own trouble, such as a full disk."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self._open_zips: dict[tuple[Path, tuple[int, ...]], tuple[zipfile.ZipFile, IO[bytes]]] = {}

    def files(self, root: Path, leave_out: Collection[Path] = ()) -> list[File]:
        """The files of a folder or a zip, sorted. Zips among them stay closed."""
        if root.is_dir():
            return sorted(_folder(File((), root), leave_out))
        if root.suffix.lower() == ".zip":
            return self.unzip(File((), root), Allowance())
        return [File((_as_text([os.fsencode(root.name)])[0],), root, size=root.stat().st_size)]

    def unzip(self, file: File, allowance: Allowance) -> list[File]:
        if len(file.members) >= MAX_ZIP_DEPTH:
            raise UnreadableError(_("{name} is nested more than {n} zips deep.", name=file.name, n=MAX_ZIP_DEPTH))
        allowance.take(file)
        members = self._zip(file).infolist()
        allowance.entries += len(members)
        names = _member_names(members)
        if escaping := next((name for name in names if re.search(r"^/|^[A-Za-z]:/|(^|/)\.\.(/|$)", name)), None):
            raise UnreadableError(
                _("{name} has an entry that escapes its folder: {entry!r}.", name=file.name, entry=escaping)
            )
        environments = {tuple(name.split("/")[:-1]) for name in names if name.endswith("/pyvenv.cfg")}
        files = []
        for number, (name, member) in enumerate(zip(names, members, strict=True)):
            place = tuple(part for part in name.split("/", MAX_FOLDER_DEPTH) if part not in ("", "."))
            in_environment = any(place[:n] in environments for n in range(2, len(place)))
            if place and not (name.endswith("/") or in_environment or any(map(_is_clutter, place))):
                files.append(File(file.parts + place, file.path, (*file.members, number), member.file_size))
        return sorted(files)

    def on_disk(self, file: File, allowance: Allowance) -> Path:
        """Where to read it, until the next call. No name in a zip ever reaches the file system."""
        allowance.take(file)
        if not file.members:
            return file.path
        with (self.scratch / "unpacked").open("wb") as copy:
            copy.writelines(self._content(file))
        return self.scratch / "unpacked"

    def close(self, but_around: File | None = None) -> None:
        for path, members in list(self._open_zips):
            if not but_around or (path, members) != (but_around.path, but_around.members[: len(members)]):
                self._open_zips.pop((path, members))[1].close()

    def _zip(self, file: File) -> zipfile.ZipFile:
        if (key := (file.path, file.members)) not in self._open_zips:
            self.close(but_around=file)
            path = self.scratch / f"depth-{len(file.members)}.zip" if file.members else file.path
            if file.members:
                with path.open("wb") as copy:
                    copy.writelines(self._content(file))
            stream = _GuardedIndex(path, file.name)
            try:
                self._open_zips[key] = zipfile.ZipFile(stream), stream
            except Exception as error:  # zipfile raises many types for damaged data
                stream.close()
                if isinstance(error, UnreadableError | MemoryError):
                    raise
                raise UnreadableError(_("{name} is not a readable zip.", name=file.name)) from None
        return self._open_zips[key][0]

    def _content(self, file: File) -> Iterator[bytes]:
        archive = self._zip(file._replace(members=file.members[:-1]))
        member = archive.infolist()[file.members[-1]]
        # For other methods zipfile expands a block at once, however large it turns out.
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnreadableError(
                _("{name} needs a password or is not compressed with Deflate. Zip it again plainly.", name=file.name)
            )
        try:
            with archive.open(member) as source:
                while block := source.read(MEGABYTE):
                    yield block
        except MemoryError:
            raise
        except Exception:
            raise UnreadableError(_("{name} is damaged and cannot be unpacked.", name=file.name)) from None


class _GuardedIndex(io.FileIO):
    """zipfile reads a zip's index in one piece. Here one that would fill the memory is refused before it is parsed."""

    def __init__(self, path: Path, label: str) -> None:
        super().__init__(path)
        self._label = label

    def read(self, size: int | None = -1, /) -> bytes:
        if (size or 0) > MAX_INDEX_BYTES or (data := super().read(size)).count(b"PK\1\2") > MAX_ENTRIES:
            raise UnreadableError(_("{name} has more than {n} entries.", name=self._label, n=MAX_ENTRIES))
        return data


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER or name.endswith("-checkpoint.ipynb")


def _as_text(names: list[bytes]) -> list[str]:
    """Names that share one unknown encoding. A short sample is padded, or it is taken for UTF-8 unexamined."""
    sample = b"\n".join(name for name in names if not name.isascii())[:MEGABYTE].ljust(32)
    match = from_bytes(sample, cp_isolation=["utf_8", "gb18030", "cp437"], threshold=1).best()
    # macOS stores accents apart from their letters.
    return [normalize("NFC", name.decode(match.encoding if match else "utf_8", "replace")) for name in names]


def _member_names(members: list[zipfile.ZipInfo]) -> list[str]:
    stated = [member.orig_filename if member.flag_bits & 0x800 else _unicode_path(member.extra) for member in members]
    # Without the UTF-8 flag, zipfile has read the bytes as code page 437.
    raw = [member.orig_filename.encode("cp437") for member, name in zip(members, stated, strict=True) if not name]
    decoded = iter(_as_text(raw))
    return [normalize("NFC", name or next(decoded)).replace("\\", "/") for name in stated]


def _unicode_path(extra: bytes) -> str:
    """The UTF-8 name that some zip programs store beside a name in the local code page."""
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == 0x7075:
            return extra[9 : 4 + size].decode("utf-8", "replace")
        extra = extra[4 + size :]
    return ""


def _folder(folder: File, leave_out: Collection[Path]) -> list[File]:
    files = list(islice(_walk(folder.path, folder.parts, leave_out), MAX_ENTRIES + 1))
    if len(files) <= MAX_ENTRIES:
        return files
    problem = _("{name} has more than {n} entries.", name=folder.name, n=MAX_ENTRIES)
    if not folder.parts:  # the whole class; any other folder costs only its owner
        raise UnreadableError(problem)
    return [folder._replace(problem=problem)]


def _walk(folder: Path, parts: tuple[str, ...], leave_out: Collection[Path]) -> Iterator[File]:
    name = "/".join(parts)
    if len(parts) > MAX_FOLDER_DEPTH:
        yield File(parts, folder, problem=_("{name} lies more than {n} folders deep.", name=name, n=MAX_FOLDER_DEPTH))
        return
    try:
        paths = [path for path in folder.iterdir() if not _is_clutter(path.name) and path not in leave_out]
        sizes = [path.lstat().st_size for path in paths]
    except OSError as error:
        yield File((*parts, ""), folder, problem=_("{name} cannot be opened: {why}.", name=name, why=error.strerror))
        return
    if parts and not paths:
        yield File((*parts, ""), folder)
    names = [normalize("NFC", path.name) for path in paths]
    if not all(map(str.isprintable, names)):  # unpacked by a program that kept the bytes of another encoding
        names = _as_text([os.fsencode(path.name) for path in paths])
    for path, name, size in zip(paths, names, sizes, strict=True):
        file = File((*parts, name), path, size=size)
        if path.is_symlink():
            yield file._replace(problem=_("{name} is a link, and could point at the work of others.", name=file.name))
        elif path.is_file():
            yield file
        elif (
            path.is_dir() and not _holds(path, ".cache", "gradebook.csv") and not (parts and _holds(path, "pyvenv.cfg"))
        ):
            yield from _folder(file, leave_out)


def _holds(folder: Path, *names: str) -> bool:
    return all(os.path.exists(folder / name) for name in names)
