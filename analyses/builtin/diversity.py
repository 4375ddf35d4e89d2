"""How varied the output is: across images (van Miltenburg et al. 2018), within a set, and within a text."""

from collections.abc import Iterator
from functools import partial

from capscope.analyses.base import Analysis, Context, ImageItem, Row
from capscope.analyses.declaration import Column
from capscope.analyses.finding import Finding
from capscope.formats.sentences import SENTENCES_SIGNATURE, split_sentences
from capscope.formats.text import normalise, words
from capscope.metrics.standard.signatures import TOKENISER_SIGNATURE
from capscope.sql import read_sql

_LARGEST_SET = 20
_stored = partial(Column, shown=False)
_finding = partial(Finding, source="staging.diversity", of_captions="best", paper_scale=1)
_varied = partial(_finding, better="higher")
_OF_SET = "twenty best"


def _ratio(units: str, gram: str) -> str:
    return f"select ratio from ({read_sql('queries/type_token_ratio').format(units=units, gram=gram)})"


def _distinct(column: str) -> str:
    return f"select distinct unnest({column}) from diversity_rows"


class Diversity(Analysis):
    """The words of an image's best caption, and the variety among its twenty best."""

    name, level, reads, topic = "diversity", "image", "texts", "Diversity"
    needs = optional = ("references", "corpus")
    activity, shard_size = "measure diversity", 5_000
    columns = (
        _stored("tokens", list[str], "Its best caption's tokens, with punctuation."),
        _stored("used_words", list[str], "The same without punctuation."),
        _stored("learnable_words", list[str], "The references' words that the training captions have too."),
        _stored("sentence_count", "integer", "Sentences of its best caption."),
        _stored("repeated_count", "integer", "Those that repeat an earlier one."),
        _stored("novel_count", "integer", "Those that are no training caption."),
        _stored("div_1", float, "Distinct words of its captions, over their words."),
        _stored("div_2", float, "Distinct pairs of words, over their words."),
        _stored("mutual_counts", "integer[][]", "Each caption's BLEU counts against the others."),
    )
    tallies = {
        "diversity_rows": "select position, tokens, used_words, learnable_words, mutual_counts "
        "from staging.diversity inner join staging.stg_images using (image_id)"
    }
    findings = (
        _finding("length_mean", "Length", "Tokens in an image's best caption, with punctuation (ASL).",
            "avg(len(tokens))", "count"),
        _finding("length_std", "Spread of length",
            "The standard deviation of a best caption's tokens (SDSL).",
            "sqrt(greatest(0, avg(len(tokens) ^ 2) - avg(len(tokens)) ^ 2))", "count"),
        _varied("types", "Types", "Distinct tokens in the best captions. It grows with the number of images.",
            f"select nullif(count(*), 0) from ({_distinct('tokens')})", "count"),
        _varied("ttr_1", "Type-token ratio",
            "The share of distinct tokens in each 1,000, in the images' order (TTR1).",
            _ratio("tokens", "token")),
        _varied("ttr_2", "Type-token ratio of pairs",
            "The share of distinct pairs of tokens in each 1,000, in the images' order (TTR2).",
            _ratio("pairs", "token || ' ' || lead(token) over (order by number)")),
        _varied("coverage", "Coverage",
            "Of the words in both the training captions and the references, the share that the model uses.",
            f"select (select count(*) from ({_distinct('learnable_words')} intersect "
            f"{_distinct('used_words')})) "
            f"/ nullif(count(*), 0) from ({_distinct('learnable_words')})", needs=("references",)),
        _finding("novel_sentences_percent", "Novel sentences",
            "Sentences of the best captions that equal no training caption.",
            "100 * sum(novel_count) / sum(sentence_count)", "%"),
        _finding("repeated_sentences_percent", "Repeated sentences",
            "Sentences that repeat an earlier one of the same description.",
            "100 * sum(repeated_count) / sum(sentence_count)", "%", better="lower", question="varied",
            kinds=("paragraph",), sentence="{} of the sentences repeat an earlier one of their text."),
        _varied("div_1", "Div-1", "Distinct words among an image's captions, over their words.",
            of_captions=_OF_SET),
        _varied("div_2", "Div-2", "Distinct pairs of words among an image's captions, over their words.",
            of_captions=_OF_SET),
        _finding("mbleu_4", "mBLEU-4", "BLEU-4 of each caption against its image's other captions.",
            f"select bleu from ({read_sql('queries/mutual_bleu')})", better="lower", of_captions=_OF_SET,
            images="select count(mutual_counts) from diversity_rows"),
    )  # fmt: skip

    def signature(self) -> str:
        return f"diversity:{self.version}|{SENTENCES_SIGNATURE}|{TOKENISER_SIGNATURE}"

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row]:
        from capscope.metrics.diversity import CaptionSet, tokens

        best = [image.texts[0] if image.captions else "" for image in items]
        sentences = [list(map(normalise, split_sentences(text))) for text in best]
        corpus, memorised = context.corpus if context.has("corpus") else None, set()
        if corpus:
            known = [one for one in set().union(*sentences) if all(map(corpus.has_word, one.split()))]
            memorised = {
                one for one, found in zip(known, corpus.query(known), strict=True) if found.frequency
            }
        for image, text, own in zip(items, best, sentences, strict=True):
            row: Row = {
                "tokens": tokens(text),
                "sentence_count": len(own),
                "repeated_count": len(own) - len({*own}),
            }
            if corpus:
                learnable = filter(
                    corpus.has_word, {word for one in image.reference_texts for word in words(one)}
                )
                row |= {"used_words": words(text), "learnable_words": sorted(learnable)}
                row["novel_count"] = sum(one not in memorised for one in own)
            if len(image.captions) > 1:
                captions = CaptionSet(image.texts[:_LARGEST_SET])
                row |= {f"div_{order}": captions.distinct_share(order) for order in (1, 2)}
                row["mutual_counts"] = captions.mutual_bleu_counts()
            yield row
