"""What each score depends on besides the captions. Nothing heavy is imported here."""

import os
from importlib.util import find_spec
from pathlib import Path

from capscope.base.errors import InputError
from capscope.base.storage import current_hash

PARAPHRASES_VARIABLE = "CAPSCOPE_METEOR_PARAPHRASES"
TOKENISER_SIGNATURE = "tok:ptb-3.4.1/1"
BLEU_SIGNATURE = "bleu:1|reflen:closest"
ROUGE_SIGNATURE = "rouge_l:1|beta:1.2"
CIDER_SIGNATURE = "cider-d:1|sigma:6"


def find_paraphrases(path: Path | None = None) -> Path | None:
    """METEOR's paraphrase table: the given file, else the environment's, else the meteor extra's."""
    if named := path or os.environ.get(PARAPHRASES_VARIABLE):
        table = Path(named).expanduser().absolute()
        if not table.is_file():
            raise InputError(f"no paraphrase table at {table}: name METEOR 1.5's file paraphrase-en.gz")
        return table
    package = find_spec("pycocoevalcap")
    folders = (package and package.submodule_search_locations) or []
    return next(filter(Path.is_file, (Path(f) / "meteor/data/paraphrase-en.gz" for f in folders)), None)


def meteor_name(paraphrases: Path | None) -> str:
    """A score from three stages is not the METEOR of the papers, so it has a name of its own."""
    return "meteor" if paraphrases else "meteor_no_paraphrase"


def meteor_signature(paraphrases: Path | None) -> str:
    return f"meteor:1.5/1|norm:en|paraphrases:{current_hash(paraphrases)[:8] if paraphrases else 'none'}"


def statistics_signature(paraphrases: Path | None) -> str:
    """Covers everything that `image_statistics` returns."""
    return "|".join([TOKENISER_SIGNATURE, BLEU_SIGNATURE, ROUGE_SIGNATURE, meteor_signature(paraphrases)])
