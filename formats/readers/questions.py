"""Finds the image of answers that name none: by their question's id, as LLaVA's, or by their position."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.base.options import texts_in
from capscope.base.sources import open_sources
from capscope.formats.readers.columns import ColumnFinder, Columns
from capscope.formats.readers.json_items import json_items
from capscope.formats.readers.layouts import unwrap
from capscope.formats.readers.metadata import as_text
from capscope.formats.readers.paths import dig
from capscope.formats.readers.reading import Item, Reading
from capscope.formats.readers.sampling import sampled
from capscope.formats.readers.tools.registry import tool_of
from capscope.formats.text import normalise

_Questions = dict[str, dict[str, Any]]
_FINDER = ColumnFinder("references", None)
_ROW_NUMBER = "(the rows' numbers)"
_WORDS_COMPARED = 5  # a label may have been cut to the model's length


def joined(items: Iterator[Item], reading: Reading, path: Path) -> Iterator[Item]:
    """Items that name their image come back as they are."""
    first, items = sampled(items, reading)
    sample = [item for item in first if isinstance(item.value, dict)]
    keys = tuple({key: None for item in sample for key in unwrap(item.value)[0]})
    columns = reading.columns.find(reading.columns.with_paths(keys))
    if "questionid" not in columns.plain_names:
        if reading.questions:
            return _by_position(items, reading, path)
        return _numbered(items, reading) if _needs_numbers(sample, keys, columns, reading) else items
    if not (reading.questions or _is_answer(sample[0], reading)):
        return items
    if reading.questions:
        file, questions = Path(reading.questions), _read_questions(Path(reading.questions))
    elif found := _nearby_questions(sample, path):
        file, questions = found
    else:
        _refuse_row_numbers(sample, reading, path)
        return (item._replace(layout="llava", roles={"image_id": "question_id"}) for item in items)
    reading.questions = str(file)
    return _with_questions(items, questions, reading)


def _is_answer(item: Item, reading: Reading) -> bool:
    columns = reading.columns.find(reading.columns.with_paths(tuple(item.value)))
    has_no_image = not (columns.names_image or columns.bare_id or item.roles or item.layout == "json-mapping")
    return "questionid" in columns.plain_names and has_no_image and reading.layout in (None, "llava")


def _needs_numbers(sample: list[Item], keys: tuple[str, ...], columns: Columns, reading: Reading) -> bool:
    """A row that has its own references needs no id, unless a column may be one."""
    if columns.names_image or columns.bare_id or any(item.key or item.roles for item in sample):
        return False
    if tool := tool_of(keys, reading.layout):
        return tool == "llama-factory"
    is_complete = "references" in columns.roles and not reading.has_references
    return reading.purpose == "predictions" and is_complete and not columns.may_name_image


def _without_gaps(items: Iterator[Item], reading: Reading) -> Iterator[Item]:
    """A line that cannot be read may be a row, part of one or none, so no later position is sure."""
    known = len(reading.rejected)
    for item in items:
        for source, position, reason in reading.rejected[known:]:
            raise InputError(
                f"{source}, {position}: {reason}; the rows have no ids and go by position, so mend this one"
            )
        yield item
        known = len(reading.rejected)


def _numbered(items: Iterator[Item], reading: Reading) -> Iterator[Item]:
    reading.is_numbered = True
    for number, item in enumerate(_without_gaps(items, reading)):
        if isinstance(item.value, dict):
            item = item._replace(value=item.value | {_ROW_NUMBER: number}, roles={"image_id": _ROW_NUMBER})
        yield item


def _by_position(items: Iterator[Item], reading: Reading, path: Path) -> Iterator[Item]:
    questions = list(_rows_of(Path(reading.questions or "")))
    if not any(map(_names_image, questions)):
        raise InputError(f"{reading.questions}: no row of it names an image")
    count = strangers = 0
    for count, item in enumerate(_without_gaps(items, reading), 1):
        if count <= len(questions):
            question = questions[count - 1]
            answer = item.value if isinstance(item.value, dict) else {"caption": item.value}
            label = " ".join(normalise(as_text(answer.get("label"))).split()[:_WORDS_COMPARED])
            texts = normalise(" ".join(texts_in(question)))
            strangers += label not in texts and any(
                map(question.get, ("messages", "conversations", "output"))
            )
            yield item._replace(value=_asked(question, reading) | answer, key=None)
    if count != len(questions):
        raise InputError(
            f"{path}: its {count:,} rows have no ids, so they go by position, but {reading.questions} has "
            f"{len(questions):,}; name the file that was answered, with exactly those rows"
        )
    if 2 * strangers > count:
        raise InputError(
            f"{path}: the label of {strangers:,} of its {count:,} rows is not in the same row of "
            f"{reading.questions}; name the file that was answered, in the order that it had"
        )


def _with_questions(items: Iterator[Item], questions: _Questions, reading: Reading) -> Iterator[Item]:
    for item in items:
        if isinstance(item.value, dict) and (question := questions.get(_id(item.value))):
            yield Item(item.position, _asked(question, reading) | item.value, "llava", group=item.group)
        else:
            reading.reject(item.position, f"its question_id is not in {reading.questions}")


def _asked(question: dict[str, Any], reading: Reading) -> dict[str, Any]:
    """A question may come with its right answer, which is not the model's."""
    asked = {"question" if name == "text" else name: value for name, value in question.items()}
    return {
        name: value
        for name, value in asked.items()
        if not (reading.columns.find((name,)).captions or tool_of((name,), None))
    }


def _id(record: dict[str, Any]) -> str:
    return as_text(dig(record, "question_id"))


def _rows_of(path: Path) -> Iterator[dict[str, Any]]:
    with open_sources(path) as sources:
        for item in (item for source in sources for item in json_items(source, Reading("references", None))):
            yield unwrap(item.value)[0] if isinstance(item.value, dict) else {"image": item.value}


def _names_image(row: dict[str, Any]) -> bool:
    return bool(_FINDER.find(tuple(row)).names_image or "id" in row)


def _read_questions(path: Path) -> _Questions:
    questions = _Questions()
    for row in _rows_of(path):
        if _id(row) and _FINDER.find(tuple(row)).names_image and questions.setdefault(_id(row), row) != row:
            raise InputError(f"{path}: two questions have the question_id {_id(row)}")
    if not questions:
        raise InputError(f"{path}: found no questions, which have a question_id and an image")
    return questions


def _nearby_questions(sample: list[Item], path: Path) -> tuple[Path, _Questions] | None:
    """LLaVA's scripts keep the questions beside the answers, or beside their folder."""
    for folder in path.absolute().parents[:2]:
        fitting = {}
        for file in sorted(folder.glob("*[Qq]uestion*.json*")):
            with suppress(InputError):
                questions = _read_questions(file)
                if all(_answers(item.value, questions) for item in sample):
                    fitting[file] = questions
        if any(questions != next(iter(fitting.values())) for questions in fitting.values()):
            names = " and ".join(file.name for file in fitting)
            raise InputError(f"{path}: the answers fit {names} alike; name their own with --questions FILE")
        if fitting:
            return next(iter(fitting.items()))
    return None


def _answers(answer: dict[str, Any], questions: _Questions) -> bool:
    if (question := questions.get(_id(answer))) is None:
        return False
    prompt = as_text(answer.get("prompt"))
    return not prompt or as_text(question.get("text")).replace("<image>", "").strip() in prompt


def _refuse_row_numbers(sample: list[Item], reading: Reading, path: Path) -> None:
    """Some of 0, 1, 2 and so on are also COCO's ids, of other images."""
    ids = {_id(item.value) for item in sample}
    numbers = sorted(int(one) for one in ids if one.isdecimal() and len(one) < 19)
    if len(numbers) == len(ids) and (numbers[0] <= 1 or numbers[-1] - numbers[0] < 2 * (len(ids) - 1)):
        questions = "name the file of questions with --questions FILE, or, " * (
            reading.purpose == "predictions"
        )
        raise InputError(
            f"{path}: these answers name their question and no image; {questions}"
            f"if question_id is the image's id, {reading.advice('image_id', ['question_id'])}"
        )
