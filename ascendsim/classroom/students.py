"""Decides whose each file is: by a roster, or else by one naming scheme for the whole class."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from ..course.files import FOLDERS
from ..grading.notebook import UnreadableError, read_cells
from ..text import _, listed, sentences
from .files import MAX_STUDENT_FILES, Allowance, File, Tree
from .names import SECTION, Download, Names, is_untitled, words_of
from .roster import Person, Roster
from .syllabus import Syllabus

MAX_LEVELS = 4  # of folders above a student's own
_SUBMISSIONS = (".ipynb", ".json", ".txt", ".zip", ".pdf", ".py", ".html", ".doc", ".docx", ".rar", ".7z", "gz")
_NUMBERED = re.compile(r"\d{1,3}(\.|$)")
_PAPERWORK = re.compile(r"(readme|license|requirements|index|roster)\b.*", re.IGNORECASE)
Labels = dict[File, set[str]]  # for each notebook, the words that may tell whose it is


@dataclass(eq=False)
class Student:
    name: str  # unique in the class
    id: str = ""  # from the roster, or from the file names of a Canvas or Moodle download
    files: list[File] = field(default_factory=list)
    entries: list[str] = field(default_factory=list)  # the files, zips and folders that were taken for theirs

    def add(self, *entries: "Entry") -> "Student":
        self.files += [file for entry in entries for file in entry.files]
        self.entries += ["/".join(entry.parts) for entry in entries]
        return self


class Entry(NamedTuple):
    """A file, a zip or a folder."""

    parts: tuple[str, ...]
    files: list[File]

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def is_folder(self) -> bool:
        return len(self.files[0].parts) > len(self.parts)

    @property
    def is_container(self) -> bool:
        return self.is_folder or self.files[0].ends_with(".zip")

    @property
    def may_be_work(self) -> bool:
        if self.is_folder or self.files[0].problem:
            return True
        return self.files[0].ends_with(*_SUBMISSIONS) and not _PAPERWORK.fullmatch(self.name)


def _entries(files: Iterable[File], depth: int) -> list[Entry]:
    grouped = defaultdict(list)
    for file in files:
        grouped[file.parts[: depth + 1]].append(file)
    return [Entry(parts, theirs) for parts, theirs in grouped.items() if parts[-1]]


class WhoIsWho:
    """`students`, and `warnings` about the files that are nobody's and about all that had to be inferred."""

    def __init__(self, root: Path, files: list[File], tree: Tree, syllabus: Syllabus, roster: Roster | None) -> None:
        self._root, self.tree, self._syllabus = root, tree, syllabus
        self._names = Names(syllabus.notebook_names, syllabus.titles)
        self._allowances: dict[object, Allowance] = defaultdict(Allowance)
        self._strays: list[Entry] = []
        self._from_platform: dict[str, Download] = {}  # by entry
        self.warnings: list[str] = []
        entries = _entries(files, 0)
        self.students = self._by_roster(entries, roster) if roster else self._by_scheme(entries)
        if self._strays:
            names = listed("/".join(entry.parts) for entry in self._strays)
            said = _("These files match no student, and were not graded: {files}.", files=names)
            self.warnings.append(sentences(said, roster.encoding_advice if roster else ""))
        self._warn_of_merges(roster)
        namesakes, seen = Counter(student.name for student in self.students), Counter[str]()
        twins = Counter((student.name, student.id) for student in self.students)
        for student in self.students:
            if namesakes[student.name] > 1:
                seen[student.name] += 1
                number = seen[student.name] if not student.id or twins[student.name, student.id] > 1 else ""
                student.name = f"{student.name} ({'-'.join(filter(None, [student.id, str(number)]))})"

    def _inside(self, entry: Entry) -> list[Entry]:
        if entry.is_folder:
            return _entries(entry.files, len(entry.parts))
        if entry.is_container:
            with suppress(UnreadableError):  # its owner is told, when it is graded
                file = entry.files[0]
                return _entries(self.tree.unzip(file, self._allowances[file.path, file.members[:1]]), len(entry.parts))
        return []

    def _shares(self, file: File, allowance: Allowance) -> dict[str, float]:
        with suppress(UnreadableError):
            return self._syllabus.shares(read_cells(self.tree.on_disk(file, allowance)))
        return {}

    def _share_a_lesson(self, entries: list[Entry]) -> bool:
        """Whether two of them hold the same lesson, as the work of two students does."""
        held, allowance = set[str](), Allowance()
        for entry in entries if len(entries) > 1 else ():
            lessons = set[str]()
            inner = entry.files if entry.is_folder else [file for each in self._inside(entry) for file in each.files]
            for file in (file for file in inner or entry.files if file.ends_with(".ipynb")):
                lessons |= self._shares(file, allowance).keys()
            if held & lessons:
                return True
            held |= lessons
        return False

    def _downloads(self, entries: list[Entry]) -> dict[tuple[str, ...], Download]:
        found = {entry.parts: download for entry in entries if (download := self._names.download(entry.name))}
        like_canvas = [entry for entry in entries if entry.parts in found and found[entry.parts].platform == "canvas"]
        others = [entry for entry in entries if entry.may_be_work and entry.parts not in found]
        if len(like_canvas) >= len(others) and self._is_canvas([(entry, found[entry.parts]) for entry in like_canvas]):
            return found
        return {parts: download for parts, download in found.items() if download.platform != "canvas"}

    def _is_canvas(self, files: list[tuple[Entry, Download]]) -> bool:
        """Students also name files `course_class_number_name`. Read as Canvas's, many people would share one id."""
        by_id = defaultdict(list)
        for entry, download in files:
            if self._names.may_be_canvas(download):
                by_id[entry.parts[:-1], download.name, download.id].append((entry, download))
        shared = 0
        for theirs in by_id.values():
            # Canvas never gives one student's files the same name, and a student seldom gives them unlike names.
            alike = len(theirs) > 1 and len({entry.name.partition(its.upload)[2] for entry, its in theirs}) == 1
            unlike = len({tuple(self._names.words(its.rest)) for _entry, its in theirs} - {()}) > 1
            if (alike or unlike) and (len(by_id) == 1 or self._share_a_lesson([entry for entry, _its in theirs])):
                shared += 1
        return 2 * sum(map(len, by_id.values())) > len(files) and 2 * shared <= len(by_id)

    def _by_roster(self, entries: list[Entry], roster: Roster) -> list[Student]:
        matches = sorted(self._match(entries, roster), key=lambda match: len(match[1].parts))
        named_by_path = roster.find(self._names.all_words(self._root.name))
        if not matches and len(named_by_path) == 1:
            matches, self._strays = [(named_by_path[0], entry) for entry in entries], []
            self._warn_of_other_names([(named_by_path[0], self._root.name)], roster)
        else:
            self._warn_of_other_names([(person, "/".join(entry.parts)) for person, entry in matches], roster)
        students = {person: Student(person.name, person.id) for person in roster.people}
        depths: dict[Person, int] = {}
        for person, entry in matches:
            # Deeper than the student's own, it may be a borrowed file in somebody else's folder.
            if len(entry.parts) > depths.setdefault(person, len(entry.parts)):
                self._strays.append(entry)
            else:
                students[person].add(entry)
        return list(students.values())

    def _warn_of_other_names(self, matches: list[tuple[Person, str]], roster: Roster) -> None:
        """A word that several students use, such as the name of their course, is nobody's name."""
        others, users, folders = {}, defaultdict(set), self._strange_folders(matches)
        for person, entry in matches:
            download, name = self._from_platform.get(entry), entry.rpartition("/")[2]
            if download and download.platform in (roster.platform, "anonymous"):
                continue
            personal = self._names.personal_words(download.name if download else name)
            others[person, entry] = roster.other_names(person, self._names.all_words(name), personal)
            for word in set(personal) - set(words_of(person.name)):
                users[word].add(person)
        for (person, entry), words in others.items():
            if rare := sorted({word for word in words if len(users[word]) == 1} | folders.get(entry, set())):
                said = _(
                    "{name} was taken for the work of {student}, but also says {words}. "
                    "If it is somebody else's, correct its name or the roster.",
                    name=entry,
                    student=f"{person.name} {person.id}".strip(),
                    words=listed(rare),
                )
                self.warnings.append(said)

    def _strange_folders(self, matches: list[tuple[Person, str]]) -> dict[str, set[str]]:
        """The words of a folder around one student's work. It may be that of a stranger who has borrowed the work."""
        pairs = {(folder, person) for person, entry in matches for folder in entry.split("/")[:-1]}
        people_in, strange = Counter(folder for folder, _person in pairs), {}
        for person, entry in matches:
            folders = [folder for folder in entry.split("/")[:-1] if people_in[folder] == 1]
            owners = [its.name if (its := self._names.download(folder)) else folder for folder in folders]
            words = {word for owner in owners for word in self._names.personal_words(owner)}
            if unknown := words - set(words_of(f"{person.name} {person.section}")):
                strange[entry] = unknown
        # Where most students have such a folder, it bears their login.
        return {} if len(strange) > max(2, len(matches) / 2) else strange

    def _match(self, entries: list[Entry], roster: Roster) -> Iterator[tuple[Person, Entry]]:
        downloads = self._downloads(entries)
        for entry in entries:
            download, words = downloads.get(entry.parts), self._names.all_words(entry.name)
            people = roster.find_download(download, words) if download else roster.find(words)
            if download:
                self._from_platform["/".join(entry.parts)] = download
            people = roster.narrow(people, entry.parts[:-1])
            # A folder may be named after whoever collected the work, or bear a section's number.
            inside = self._people_in(entry) if len(people) == 1 and not download else []
            named = (roster.find(self._names.all_words(each.name)) for each in inside if not _NUMBERED.match(each.name))
            others = [other for its in named if people[0] not in its for other in its]
            claimants = list(dict.fromkeys([*people, *others]))
            if len(claimants) > 1:
                names = listed(f"{person.name} {person.id}".strip() for person in claimants[:10])
                self.warnings.append(_("{name} could belong to any of {students}.", name=entry.name, students=names))
            if len(people) == 1:
                yield people[0], entry
                continue
            strays_before = len(self._strays)
            go_inside = not people and len(entry.parts) <= MAX_LEVELS and not (download and roster.platform)
            matches = list(self._match(self._inside(entry), roster)) if go_inside else []
            if not matches:
                self._strays[strays_before:] = [entry]
            yield from matches

    def _by_scheme(self, entries: list[Entry]) -> list[Student]:
        owner = self._root.stem if self._root.is_file() else self._root.name
        for _level in range(MAX_LEVELS):
            if self._is_one_student(entries):
                return [Student(owner).add(*entries)]
            if self._is_zipped_folder(entries):
                owner = entries[0].name if self._names.words(entries[0].name) else owner
                entries = self._inside(entries[0])
            elif opened := self._open_groups(entries):
                entries = opened
            else:
                break
        students = self._one_for_each_name(entries)
        if len(students) == 1 and entries[0].is_folder and not self._names.words(students[0].name):
            students[0].name = owner
        return students

    def _is_zipped_folder(self, entries: list[Entry]) -> bool:
        if len(entries) != 1 or len(entries[0].files) < 2 or self._downloads(entries):
            return False
        return self._root.is_file() and entries[0].is_folder

    def _is_one_student(self, entries: list[Entry]) -> bool:
        """A course folder, or notebooks that are named only after their lessons."""
        work = [entry for entry in entries if entry.may_be_work]
        named = [entry for entry in work if self._names.person(entry.name)]
        folders = {entry.name for entry in entries if entry.is_folder}
        personal = [entry for entry in named if self._names.words(entry.name)]
        if "exercises" in folders:
            return not self._share_a_lesson(
                [each for each in personal if each.is_container or "notebooks" not in folders]
            )
        if len(work) > 1 and not personal and not any(map(self._people_in, work)) and not self._share_a_lesson(work):
            return True
        return self._is_mostly_nameless(work, named)

    def _is_mostly_nameless(self, work: list[Entry], named: list[Entry]) -> bool:
        nameless = [entry for entry in work if not self._names.person(entry.name) and not self._people_in(entry)]
        rivals = [entry for entry in named if entry.is_container or entry.files[0].ends_with(".ipynb")]
        if len(nameless) == len(rivals):
            return bool(nameless) and not self._share_a_lesson(work)
        return len(nameless) > len(rivals) and not self._downloads(named)

    def _people_in(self, entry: Entry) -> list[Entry]:
        return [each for each in self._inside(entry) if each.may_be_work and self._names.words(each.name)]

    def _open_groups(self, entries: list[Entry]) -> list[Entry]:
        """The entries one level down, if the folders are sections or assignments and not students."""
        work = [entry for entry in entries if entry.may_be_work]
        groups = set() if self._downloads(work) else self._groups_among(work)
        opened = [each for entry in entries for each in (self._inside(entry) if entry.parts in groups else [entry])]
        return opened if groups else []

    def _groups_among(self, work: list[Entry]) -> set[tuple[str, ...]]:
        people = {entry.parts: inside for entry in work if (inside := self._people_in(entry))}
        sections = {parts for parts in people if SECTION.fullmatch(self._names.person(parts[-1]))}
        unnamed = {parts for parts in people if not self._names.words(parts[-1])}
        downloaded = {parts for parts in people if len(self._downloads(people[parts])) > min(1, len(work) - 1)}
        groups = sections | unnamed | downloaded
        names = [each.name for inside in people.values() for each in inside]
        # Students give their own files the same names, and sections hold different people.
        if 2 * len(groups) <= len(work) < 2 * len(people) and 3 * len(set(names)) > 2 * len(names):
            groups |= {parts for parts in people if self._share_a_lesson(people[parts])}
        groups = set(people) if 2 * len(groups) > len(work) else sections
        if inferred := sorted(parts[-1] for parts in groups - downloaded):
            self.warnings.append(
                _(
                    "These were taken to hold several students each: {folders}. If not, pass --roster.",
                    folders=listed(inferred),
                )
            )
        return groups

    def _one_for_each_name(self, entries: list[Entry]) -> list[Student]:
        downloads = self._downloads(entries)
        owned: dict[tuple[str, str, tuple[str, ...]], list[Entry]] = defaultdict(list)
        for entry in entries:
            name = entry.name if entry.is_folder else self._names.person(entry.name)
            section = tuple(self._names.person(part) for part in entry.parts[:-1] if self._names.words(part))
            if download := downloads.get(entry.parts):
                self._from_platform["/".join(entry.parts)] = download
                owned[download.name.replace("_LATE_", "_"), download.id, ()].append(entry)
            elif name and entry.may_be_work and not (name in FOLDERS and len(entries) > 1):
                owned[name, "", section].append(entry)
            else:
                self._strays.append(entry)
        namesakes = Counter(name for name, id, _section in owned if not id)
        students = [
            Student(f"{name} ({section[-1]})" if section and namesakes[name] > 1 else name, id).add(*theirs)
            for (name, id, section), theirs in sorted(owned.items())
        ]
        self._warn_of_splits(students)
        self._warn_of_stray_downloads([each for each in entries if each.may_be_work and each.parts not in downloads])
        return students

    def _warn_of_splits(self, students: list[Student]) -> None:
        alike = defaultdict(list)
        for student in students:
            words = self._names.words(re.sub(r"(?i)(hw|lab|v|part|作业|实验)[ _-]?\d\d?(?!\d)", "", student.name))
            words = [word for word in words if not self._names.is_topic(word)] or words
            number = max((word for word in words if word.isdigit() and len(word) > 6), key=len, default="")
            if words and not student.id:
                alike[number or " ".join(sorted(words))].append(student.name)
        for names in (names for names in alike.values() if len(names) > 1):
            self.warnings.append(
                _("{names} were graded apart, and may be one student. If so, pass --roster.", names=listed(names[:10]))
            )

    def _warn_of_stray_downloads(self, entries: list[Entry]) -> None:
        like_canvas = [entry for entry in entries if self._names.may_be_canvas(self._names.download(entry.name))]
        if 0 < 2 * len(like_canvas) < len(entries):
            said = _(
                "These are named like Canvas's files, but most are not, so each was taken for a student: {files}.",
                files=listed(entry.name for entry in like_canvas[:10]),
            )
            self.warnings.append(sentences(said, _("To match them with their owners, pass --roster.")))

    def _warn_of_merges(self, roster: Roster | None) -> None:
        present = [student for student in self.students if student.files]
        several_origins = [len(set(map(self._origin, student.entries)) - {()}) > 1 for student in present]
        # In the downloads of two assignments, everybody has two of Moodle's numbers.
        is_usual = 2 * sum(several_origins) > len(present)
        labels = {student: self._labels(student, roster) for student in present}
        users = Counter(word for theirs in labels.values() for word in set().union(*theirs.values()))
        for student, has_several in zip(present, several_origins, strict=True):
            if roster and roster.platform and all(entry in self._from_platform for entry in student.entries):
                continue
            files = student.entries if has_several and not is_usual else self._unlike_versions(labels[student])
            # In a class of some size, names that only look like Canvas's have been found out by now.
            is_certain = roster or (student.id and len(present) > 4)
            if not files and not is_certain:
                files = self._unlike_lessons(student, labels[student], users, is_alone=len(present) == 1)
            if files:
                said = _(
                    "These were taken for one student, {name}, and may be several: {files}.",
                    name=student.name,
                    files=listed(files[:10]),
                )
                advice = _("If so, give each a row in the roster, and their id in the file's name.")
                self.warnings.append(sentences(said, advice if roster else _("If so, pass --roster.")))

    def _origin(self, entry: str) -> tuple[str, ...]:
        """What tells namesakes apart: a platform's number, or the folder of a section."""
        if download := self._from_platform.get(entry):
            return (download.id,)
        return tuple(name for name in map(self._names.person, entry.split("/")[:-1]) if SECTION.fullmatch(name))

    def _unlike_versions(self, labels: Labels) -> list[str]:
        """Notebooks of one lesson whose names each say something that the other's does not, as two people's do."""
        allowance = Allowance()
        by_lesson: dict[str, list[File]] = defaultdict(list)
        for file in labels if _are_unlike(labels.values()) else ():
            for lesson, share in self._shares(file, allowance).items():
                by_lesson[lesson] += [file] if share > 0.5 else []
        unlike = (files for files in by_lesson.values() if _are_unlike(labels[file] for file in files))
        return [file.name for file in next(unlike, ())]

    def _unlike_lessons(self, student: Student, labels: Labels, users: Counter[str], is_alone: bool) -> list[str]:
        """The same for any lessons, by the words that no other student uses."""
        own_words, allowance = set(words_of(student.name)), Allowance()
        rare = {file: {word for word in words - own_words if users[word] == 1} for file, words in labels.items()}
        if len(set(map(frozenset, rare.values()))) < 2:
            return []  # without reading a notebook
        work = {file: words for file, words in rare.items() if self._shares(file, allowance)}
        # Where all of PATH was taken for one student, a name on only some of the files is enough.
        differ = is_alone and len(set(map(frozenset, work.values()))) > 1
        return [file.name for file in work] if differ or _are_unlike(work.values()) else []

    def _labels(self, student: Student, roster: Roster | None) -> Labels:
        """What the name and the place of each notebook say about its owner."""
        entries = {tuple(entry.split("/")): entry for entry in student.entries}
        own_words = set(words_of(f"{student.name} {student.id}") if roster else ())
        uploads = {entry: its.upload for entry in student.entries if (its := self._from_platform.get(entry))}
        titles = Counter(entry.replace(f"_{upload}_", "", 1) for entry, upload in uploads.items())
        labels = {}
        for file in islice(self._notebooks(student.files), MAX_STUDENT_FILES) if not roster or len(entries) > 1 else ():
            entry = next(entries[parts] for n in range(len(file.parts)) if (parts := file.parts[: n + 1]) in entries)
            names = entry.split("/") if roster else list(file.parts)
            if download := self._from_platform.get(entry):
                # A name of Canvas's shape may be the student's own. Canvas never gives their files the same title.
                is_twin = titles[entry.replace(f"_{download.upload}_", "", 1)] > 1
                names = (
                    [download.rest, download.upload * is_twin] if download.platform == "canvas" and not roster else []
                )
            words = {word for name in names for word in self._names.personal_words(name) or self._names.seat(name)}
            labels[file] = {"/".join(self._origin(entry)), *words} - {"", *own_words}
        return labels

    def _notebooks(self, files: list[File]) -> Iterator[File]:
        for file in files:
            if file.ends_with(".zip"):
                yield from self._notebooks(
                    [each for entry in self._inside(Entry(file.parts, [file])) for each in entry.files]
                )
            elif file.ends_with(".ipynb") and not is_untitled(file.parts[-1]):
                yield file


def _are_unlike(labels: Iterable[set[str]]) -> bool:
    return not all(shorter <= longer for shorter, longer in pairwise(sorted(labels, key=len)))
