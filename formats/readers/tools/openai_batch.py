"""The output of OpenAI's batch API, and of vLLM's: `custom_id` names the image."""

from typing import Any

from capscope.formats.readers.paths import dig
from capscope.formats.readers.reading import BadRecordError, Reading, Roles, shown
from capscope.formats.readers.tools.conversations import text_of

_CHAT, _RESPONSE = "response.body.choices.message.content", "response.body.output.content"


def fits(names: frozenset[str]) -> bool:
    return "customid" in names and bool(names & {"response", "error"})


def roles(record: dict[str, Any], reading: Reading) -> Roles:
    if isinstance(record.get("response"), str):  # someone has taken the text out already
        return {"image_id": "custom_id"}
    column = _CHAT if dig(record, "response.body.choices") else _RESPONSE
    contents = dig(record, column)
    texts = [
        text for one in (contents if isinstance(contents, list) else []) if (text := text_of(one)) is not None
    ]
    if not texts:
        if refusal := dig(record, "response.body.choices.0.message.refusal"):
            raise BadRecordError(f"the model refused {record.get('custom_id')!r}: {shown(refusal)}")
        error = (
            record.get("error") or dig(record, "response.body.error") or dig(record, "response.status_code")
        )
        said = error.get("message", error) if isinstance(error, dict) else error
        raise BadRecordError(f"an API error, or no answer, for {record.get('custom_id')!r}: {shown(said)}")
    if dig(record, "response.body.choices.0.finish_reason") == "length":
        reading.counted["answers were cut off by the token limit"] += 1
    record[column] = texts[0] if len(texts) == 1 else texts
    return {"image_id": "custom_id", "caption": column}
