"""The judge's figures of a run."""

from functools import partial

from capscope.analyses.finding import Finding

_finding = partial(Finding, source="staging.judge", needs=("images",), question="true")
_of_sentences = partial(Finding, source="sentences", needs=("images",), question="true")
_of_selected = partial(_of_sentences, kinds=("dense", "paragraph"))
_count = partial(Finding, unit="count", source="staging.judge", needs=("images",))
_MEMORISED, _CREATIVE, _SELECTED = (
    f"avg(p_true) filter ({which})" for which in ("levenshtein = 0", "levenshtein > 0", "is_selected")
)
# A served model's name may lack its maker's, and an import knows its model only by a label.
_IS_CAPTIONER = (
    r"list_bool_or([regexp_matches(signatures ->> 'judge', '\|model:[^|]*[:/]' || "
    r"regexp_escape(regexp_extract(regexp_replace(name, '^(hf|openai):', ''), '[^/]+$')) || '@', 'i') "
    "for name in [model, request -> 'labels' ->> 'model']])"
)

FINDINGS = (
    _finding("false_sentences_percent", "Sentences judged false",
        "Of the sentences that have a verdict, those that the judge marks false of their photo or box. It "
        "misses some, and some of its marks are wrong.",
        "100 * sum(false_count) / sum(if(false_count is null, null, verdict_count))", "%", better="lower",
        headline=True, priority=12, counterweight="true_claims_per_image",
        short_label="of sentences judged false", sentence="The judge marks {} of the sentences false.",
        gist="A model that looks at the photo marks these; it misses some, and errs on some."),
    _finding("p_true", "Judge's belief",
        "The judge's probability that a sentence is true, averaged within each caption and then over "
        "captions. Judges lean to yes, so compare it only between runs of one judge.",
        "avg(p_true)", better="higher", source="staging.judge_by_caption", headline=True, priority=14,
        counterweight="true_claims_per_image", short_label="judge's belief", measure="p_true",
        gist="How far a model that looks at the photo believes a sentence, from 0 to 1.",
        sentence="The judge's mean belief in a sentence is {} out of 1."),
    _finding("true_claims_per_image", "True claims per image",
        "The different objects, attributes and relations that an image's ten best captions assert, and that "
        "the judge finds more likely true than false.",
        "avg(true_claim_count)", "count", better="higher", headline=True, counterweight="p_true",
        measure="true_claim_count", of_captions="ten best", short_label="true claims an image",
        sentence="It confirms {} different claims an image."),
    _finding("vqa_score", "VQAScore", "The judge's probability of “Yes” when it is asked whether the photo "
        "shows the whole caption. It is to be set beside figures of the same model only.", "avg(vqa_score)",
        better="higher", source="staging.judge_by_caption", question=""),
    _of_sentences("p_true_memorised", "Judge's belief in memorised sentences",
        "Its mean for the sentences that equal a training caption.", _MEMORISED,
        sentence="Its belief in a memorised sentence is {}."),
    _of_sentences("p_true_creative", "Judge's belief in creative sentences",
        "Its mean for the sentences that equal no training caption.", _CREATIVE,
        sentence="Its belief in a creative sentence is {}."),
    _of_sentences("p_true_memorised_lead", "Lead of memorised over creative sentences",
        "The judge's belief in the first less that in the second. If its interval holds 0, neither is shown "
        "to hold more often.", f"{_MEMORISED} - {_CREATIVE}"),
    _of_selected("p_true_selected", "Judge's belief in the selected set",
        "Its mean for the sentences that the selector keeps.", _SELECTED, of_captions="selected",
        sentence="Its belief in a selected sentence is {}."),
    _of_selected("p_true_selected_lead", "Lead of the selected set over the whole",
        "The judge's belief in the selected sentences less that in all. If its interval holds 0, the "
        "selected set is not shown to be truer.", f"{_SELECTED} - avg(p_true)"),
    _count("opinion_sentences", "Sentences of opinion",
        "Opinion and talk about the picture, which get no verdict.", "sum(opinion_count)"),
    _count("unclear_replies", "Replies that were neither yes nor no",
        "The texts that have no verdict because of such a reply.", "nullif(sum(unclear_count), 0)",
        warning="the judge's reply was neither yes nor no, which gives no verdict: {:,.0f} times"),
    _count("texts_refused", "Texts that the judge refused",
        "It took others, and these have no verdict.", "nullif(sum(refused_count), 0)",
        warning="texts that the judge refused, and that have no verdict: {:,.0f}; the column judge_refusal "
        "says why, and --replace asks a server again"),
    _count("texts_not_asked", "Texts that the judge could not be asked",
        "They are too long, or their boxes lie outside the photo.", "nullif(sum(unasked_count), 0)",
        warning="texts that have no verdict, because they are too long or their box lies outside the photo: "
        "{:,.0f}"),
    _count("images_not_judged", "Images left out by the judge", "Their photos are missing or damaged.",
        "select nullif(count(*), 0) from staging.stg_images left join staging.judge using (image_id) "
        "where image_hash is null or not is_readable",
        warning="the judge leaves out the images that have no readable photo: {:,.0f}; put their photos in "
        "the folder of --images"),
    _count("images_judged_by_captioner", "Images judged by their own captioner",
        "A model tends to believe what it has written.",
        "select nullif(count(*), 0) from staging.judge "
        f"where (select {_IS_CAPTIONER} from parts.run_records)",
        warning="the judge and the captioner are one model, which tends to believe what it has written: "
        "name another with --judge"),
)  # fmt: skip
