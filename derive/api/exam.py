"""`derive.exam`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from derive.api.numbers import check_whole
from derive.api.pages import Pages
from derive.api.request import NetworkLike, Options, Request, room_to_work
from derive.document.blocks import PageBreak, Verified
from derive.document.questions import Exam, kinds_of
from derive.errors import DeriveError, unknown
from derive.render.files import STREAMS, write_whole
from derive.render.formats import ENDINGS, FORMATS, catalogue_for
from derive.spec.write import network_file

WITH_ANSWERS = ("json", "moodle")  # one file holds both the questions and their answers


class _Paper(Pages):
    """Pages of an exam, whose JSON and Moodle XML are those of the whole exam."""

    def __init__(
        self, verified: Verified, exam: Exam, key: Verified, templates: Path | None, sources: Sequence[Path]
    ) -> None:
        super().__init__(verified, templates, sources)
        self._exam, self._key = exam, key

    @room_to_work()
    def render(self, format: str, *, fragment: bool = False) -> str:
        if format in FORMATS:
            return super().render(format, fragment=fragment)
        if format not in WITH_ANSWERS:
            raise unknown("format for an exam", format, [*FORMATS, "pdf", *WITH_ANSWERS])
        from derive.render.moodle import moodle
        from derive.render.questions import exam_json

        catalogue = catalogue_for(self._key, self._templates)
        return moodle(self._exam, catalogue) if format == "moodle" else exam_json(self._exam, self._key, catalogue)

    def moodle(self) -> str:
        return self.render("moodle")

    def _with(self, verified: Verified) -> Pages:
        return _Paper(verified, self._exam, self._key, self._templates, self._sources)


class ExamPages(_Paper):
    """The students' sheets. Their `key` is a document of its own."""

    solutions = False  # the answers are on the sheets

    @property
    def key(self) -> Pages:
        return self._with(self._key)

    @property
    def with_key(self) -> Pages:
        """One document, in which the key follows the sheets on pages of its own."""
        if self.solutions:
            return self
        sheets, key = self.verified.document, self._key.document
        parts = (*sheets.parts, replace(self._exam.setting, blocks=(PageBreak(),)), *key.parts)
        return self._with(replace(self._key, document=replace(sheets, parts=parts)))

    @property
    def networks(self) -> list[str]:
        """Each variant's network file, with its values."""
        return [network_file(variant.network) for variant in self._exam.variants]

    @property
    def left_out(self) -> dict[str, str]:
        """Why the network cannot support a kind of question."""
        return dict(self._exam.left_out)

    @property
    def distinct(self) -> int:
        """How many of the sheets differ."""
        return len({variant.questions for variant in self._exam.variants})

    def key_path(self, path: str | os.PathLike[str], format: str | None = None) -> Path | None:
        """Where `save` puts the key. None where the one file holds the answers."""
        path = Path(path)
        if self.solutions or (format or ENDINGS.get(path.suffix.lower())) in WITH_ANSWERS or _is_stream(path):
            return None
        return path.parent / f"{path.stem}-key{path.suffix}"

    def save(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        *,
        fragment: bool = False,
        engine: str = "auto",
        networks: str | os.PathLike[str] | None = None,
    ) -> str | None:
        """Write the sheets, the key beside them, and any `networks` into that folder: all of these, or none."""
        with self.networks_in(networks), ExitStack() as written:
            written.enter_context(_undone_on_failure(Path(path)))
            sheets = self.with_key if _is_stream(Path(path)) else self
            used = Pages.save(sheets, path, format, fragment=fragment, engine=engine)
            if beside := self.key_path(path, format):
                if beside.exists() and beside.samefile(path):
                    raise DeriveError("this leads to the sheets, which the key would overwrite.", file=str(beside))
                written.enter_context(_undone_on_failure(beside))
                self.key.save(beside, format, fragment=fragment, engine=engine)
        return used

    @contextmanager
    def networks_in(self, folder: str | os.PathLike[str] | None) -> Iterator[None]:
        """Write variant-1.toml and so on into any folder, and take them back if the body fails."""
        texts = self.networks if folder else []
        with ExitStack() as written:
            for number, text in enumerate(texts, 1):
                path = Path(folder or "", f"variant-{number:0{len(str(len(texts)))}}.toml")
                if os.path.exists(path) and any(it.exists() and path.samefile(it) for it in self._sources):
                    raise DeriveError("this is an input file; choose another folder for the networks.", file=str(path))
                written.enter_context(_undone_on_failure(path))
                write_whole(path, text.encode())
            yield


def _is_stream(path: Path) -> bool:
    return str(path) in STREAMS or (os.path.exists(path) and not path.is_file() and not path.is_dir())


@contextmanager
def _undone_on_failure(path: Path) -> Iterator[None]:
    def contents() -> bytes | None:
        return path.read_bytes() if not _is_stream(path) and os.path.isfile(path) and os.access(path, os.R_OK) else None

    existed, before = os.path.exists(path), contents()
    try:
        yield
    except BaseException:
        if before is not None and contents() != before:
            write_whole(path, before)
        elif not existed and os.path.isfile(path):
            path.resolve().unlink()
        raise


@room_to_work()
def exam(
    network: NetworkLike,
    target: str | None = None,
    *,
    variants: int = 1,
    seed: int = 0,
    questions: str | Sequence[str] | None = None,
    solutions: bool = False,
    digits: int = 4,
    **options: Unpack[Options],
) -> ExamPages:
    """Question sheets with a separate key, or with the `solutions` on them. The same `seed` gives the same exam.

    `questions` names the kinds, in their order. Left out, they are all that the network supports.
    """
    check_whole(variants=variants, digits=digits, seed="None" if seed is None else seed)
    kinds = kinds_of(questions)
    request = Request(network, **options)
    wanted = request.target(target)

    # Only now, so that bad input is refused before SymPy loads.
    from derive.compose.exams.checking import verify_exam
    from derive.compose.exams.paper import Plan, set_exam
    from derive.compose.exams.sheets import Sheets

    subject = request.subject(wanted)
    worked = bool(solutions) or request.detail == "full"
    paper = set_exam(subject, wanted, Plan(variants, seed, kinds, digits, insist=target is not None, worked=worked))
    layout = Sheets(paper)
    sheets, key = verify_exam(
        layout.sheets(subject, request.language, solutions=solutions), layout.key(request.language)
    )
    pages = ExamPages(
        replace(sheets, checked=key.checked) if solutions else sheets, paper, key, request.templates, request.sources
    )
    pages.solutions = bool(solutions)
    return pages
