"""What the name of a file or a folder says about its owner."""

import re
from collections.abc import Collection
from typing import NamedTuple
from unicodedata import combining, normalize

_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_(?P<upload>)(?P<rest>.*)")
_ANONYMOUS = re.compile(
    r"(?:LATE_)?(?P<name>anon_(?:LATE_)?(?P<id>[A-Za-z0-9]{5}))_(?P<upload>\d+|text|link)[_.](?P<rest>.*)"
)
_CANVAS = re.compile(r"(?P<name>.+?)_(?:(?i:late)_)?(?P<id>[1-9]\d*)_(?P<upload>[1-9]\d*_|(?:text|link)\.)(?P<rest>.*)")
_COPY_MARK = re.compile(r"(\s?[(（]\d\d?[)）]|-Copy\d+|\s-\s(copy|副本)|\scopy( \d+)?)$|^copy of\s+", re.IGNORECASE)
_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"
# Words for the work, and not for who did it.
_WORK = re.compile(
    r"(?<![a-z])(ascendsim|exercises?|notebooks?|solutions?|docs|zh|submissions|hw|homework|assignments?|lab|lessons?|"
    r"week|day|part|work|answers?|untitled|draft|final|old|new|backup|fixed|copy|version|v|src|my)(?![a-z])|"
    r"第[\d一二三四五六七八九十]+[次章课周节]|我的|的?(作业|实验|练习)[一二三四五六七八九十]*|"
    r"答案|报告|提交|副本|备份|草稿|最终版?|修改版?|未命名|同[学學]",
    re.IGNORECASE,
)
# What else people put in the name of a file. It is too little to tell a scheme by, but is not taken for a person.
_FILLER = re.compile(
    r"(?<![a-z])([a-z]|course|submi(t|tted|ssion)|resubmit(ted)?|retry|attempt|scratch|test|late|done|solved|completed?|"
    r"updated|revised|first|second|last|latest|main|code|project|report|student|hand|in|by|for|from|of)(?![a-z])|"
    r"补交|重交|迟交|修改|完成|更新|测试|代码|课程|昇腾|分块|学号|姓名|[^\W\d_]*(学院|专业|系|级)",
    re.IGNORECASE,
)
SECTION = re.compile(r"(sec(tion)?|class|cohort|tutorial)[ _-]?(\d+[a-z]?|(?<=[ _-])[a-z]\d*)|[^\s_]*班", re.IGNORECASE)


class Download(NamedTuple):
    """The name that a learning platform gave to a file."""

    platform: str
    name: str
    id: str
    upload: str  # Canvas numbers each file
    rest: str  # the student's own name for it


class Names:
    def __init__(self, lessons: Collection[str], titles: str = "") -> None:
        self._topics = set(words_of(" ".join([*lessons, titles])))
        known = "|".join(map(re.escape, sorted(lessons, key=len, reverse=True)))
        self._lesson = re.compile(rf"(?<![a-z\d])({known})(?![a-z\d])", re.IGNORECASE)

    def download(self, name: str) -> Download | None:
        """Only the whole class can tell whether a name of Canvas's shape is from Canvas."""
        name = self._lesson.sub("", name)
        for platform, pattern in ("moodle", _MOODLE), ("anonymous", _ANONYMOUS), ("canvas", _CANVAS):
            if match := pattern.match(name):
                rest = re.sub(r"-[1-9](?=\.\w+$)", "", match["rest"])  # Canvas's mark on a title that is used again
                return Download(platform, match["name"], match["id"], match["upload"].rstrip("_."), rest)
        return None

    def may_be_canvas(self, download: Download | None) -> bool:
        """Not "hw_1_2_ann", nor a name with a student's number where Canvas has that of the file."""
        return bool(download and self.words(download.name) and not re.fullmatch(r"20\d{8,10}", download.upload))

    def person(self, name: str) -> str:
        """What is left without the suffix, the lesson and the marks of a copy. Nothing, for "01_ranges (1).ipynb"."""
        stem = person = re.sub(
            r"(\.ipynb|\.tar)?\.(ipynb|json|txt|zip|pdf|py|html|docx?|rar|7z|t?gz)$", "", name, flags=re.I
        )
        while (shorter := _COPY_MARK.sub("", person).strip()) != person:
            person = shorter
        person = self._lesson.sub("", person)
        person = person if person == stem else person.strip(" _-.")
        return "" if is_untitled(person) else person

    def all_words(self, name: str) -> list[str]:
        """For matching with a roster. Chinese has no spaces, so the words that we know are set apart."""
        return words_of(_WORK.sub(r" \g<0> ", self.person(name)).replace("班", "班 "))

    def words(self, name: str) -> list[str]:
        """The words of a name that may tell who it is. None for "hw1_final", which only tells what it is."""
        person = self.person(name)
        found = words_of(_WORK.sub(" ", person))
        return [] if _WORK.search(person) and all(word.isdigit() and len(word) < 3 for word in found) else found

    def personal_words(self, name: str) -> list[str]:
        """Without the words for a topic, a class, a course such as CS101, or the state of the work."""
        rest = re.sub(r"(?i)(?<![a-z])[a-z]{2,4}\d{3}(?!\d)", " ", SECTION.sub(" ", self.person(name)))
        words = words_of(_FILLER.sub(" ", _WORK.sub(" ", rest)))
        return [word for word in words if not (len(word) < 3 if word.isdigit() else self.is_topic(word))]

    def is_topic(self, word: str) -> bool:
        """Whether it is a word of a lesson's title. Chinese has no spaces, so there a part of a title counts."""
        is_part = word >= "\u3400" and len(word) > 1 and any(word in topic for topic in self._topics)
        return is_part or (word in self._topics and not word.isdigit())

    def seat(self, name: str) -> list[str]:
        """The number of "7.ipynb" or "student-07", which is too short to be a personal word."""
        match = re.fullmatch(r"(?i)(s|stu|student|no|学生|学号)?[ _.-]*(\d\d?)号?", self.person(name))
        return words_of(match[2]) if match else []


def is_untitled(name: str) -> bool:
    return bool(re.fullmatch(r"(untitled|未命名) ?\d*(\.ipynb)?", name, re.IGNORECASE))


def words_of(text: str) -> list[str]:
    """Runs of letters, of digits and of Chinese characters, without case, accents or leading zeros."""
    plain = "".join(char for char in normalize("NFKD", text).casefold() if not combining(char))
    words = re.findall(rf"\d+|[{_HAN}]+|[^\W\d_{_HAN}]+", plain)
    return [word.lstrip("0") or "0" for word in words]
