"""Joins LLaVA's answers, which name only their question, to the questions, which name the image."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from capscope.formats.errors import InputError
from capscope.formats.readers.json_items import json_items
from capscope.formats.readers.metadata import as_text
from capscope.formats.readers.paths import dig
from capscope.formats.readers.reading import Item, Reading
from capscope.formats.readers.sampling import sampled
from capscope.formats.readers.sources import open_sources

_Questions = dict[str, dict[str, Any]]


def joined(items: Iterator[Item], reading: Reading, path: Path) -> Iterator[Item]:
    """Items of any other layout come back as they are."""
    sample, items = sampled(items, reading)
    if not sample or not (reading.questions or _is_answer(sample[0], reading)):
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


def _with_questions(items: Iterator[Item], questions: _Questions, reading: Reading) -> Iterator[Item]:
    for item in items:
        if isinstance(item.value, dict) and (question := questions.get(_id(item.value))):
            asked = {"question" if name == "text" else name: value for name, value in question.items()}
            # A question may come with its right answer, which is not the model's.
            asked = {
                name: value for name, value in asked.items() if not reading.columns.find((name,)).captions
            }
            yield Item(item.position, asked | item.value, "llava")
        else:
            reading.reject(item.position, f"its question_id is not in {reading.questions}")


def _id(record: dict[str, Any]) -> str:
    return as_text(dig(record, "question_id"))


def _read_questions(path: Path) -> _Questions:
    reading, questions = Reading("references", None), _Questions()
    with open_sources(path) as sources:
        for row in (item.value for source in sources for item in json_items(source, reading)):
            is_question = isinstance(row, dict) and _id(row) and reading.columns.find(tuple(row)).names_image
            if is_question and questions.setdefault(_id(row), row) != row:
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
            f"if question_id is the image's id, pass {reading.flag('column')} image_id=question_id"
        )
