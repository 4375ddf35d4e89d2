"""Three images, with what a model and people said of them, for the tests of layouts."""

import json

from capscope.formats.predictions import PredictionOptions, open_predictions
from capscope.formats.records import Caption, Dataset, ImageEntry

SAID = {"11": "A grey cat on a mat.", "52": "A boat near the pier.", "93": "Two kites in the sky."}
TRUTH = {
    "11": ["A cat lies on a woven mat.", "A sleepy grey cat."],
    "52": ["A small boat is tied to a pier.", "The harbour's only boat."],
    "93": ["Kites fly over a beach.", "Two red kites."],
}
PROMPT = "Describe this photo briefly."
REFERENCES = Dataset([ImageEntry(key, references=tuple(map(Caption, texts))) for key, texts in TRUTH.items()])
RIGHT = {key: [text] for key, text in SAID.items()}


def photo(key):
    return f"COCO_val2014_{int(key):012}.jpg"


def rows(make):
    """`make` takes an image's position and id."""
    return [make(number, key) for number, key in enumerate(SAID)]


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def read(path, references=REFERENCES, images=None, **options):
    predictions = open_predictions(
        path, images=images, references=references, options=PredictionOptions(**options)
    )
    return predictions, {image.entry.image_id: image for image in predictions}


def said(path, references=REFERENCES, **options):
    return {
        key: [one.text for one in image.captions]
        for key, image in read(path, references, **options)[1].items()
    }


def truth_of(entries):
    return {entry.image_id: [one.text for one in entry.references] for entry in entries}
