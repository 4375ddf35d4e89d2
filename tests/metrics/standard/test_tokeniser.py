import gzip
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.formats.corpora import read_corpus
from capscope.metrics.standard.tokeniser import tokenise

ODD = """\
a (big) [red] {x} dog <b>bold</b> a<b 3>2 <UNK> <a href="x y"> </s>
cannot gonna wanna 'tis don't can't won't he's I'm y'all o'clock ma'am rock'n'roll 'em '90s dogs' DON'T c'mon
café naïve 狗在跑 3×4 ½ 1 1/2 3¼ €5 £5 ¢ US$5 5% #1 #tag @home a@b.com 20° ™ … — “hi” ‘hi’ it’s
dog😀cat «a» m²
a ||| b a|||b a_b __ a*b a=b a/b/c/d and/or w/ a\\b AT&T b&w &amp; &quot;a&quot; &lt; &nbsp; &apos;s &#39;
Mr. Smith st. x U.S. a.m. p.m etc. e.g. No. 5 no. x wash. Wash. ft. in. a. b a. The tv. t.v. ph.d. plan B.
dog.cat dog,cat dog!cat dog...cat dog. . . cat dog!! dog--cat a ----- b dog- dog., 3.5-inch 1,000 .5 5:30pm
http://a.com/b?c=d www.foo.com 1.jpg IMG_1.jpg :) :-( ^_^ c++ << 5'10" 'sam' 12/25/2020 (555) 123-4567
a\ufeffb a\u200bb a\xa0b a\xadb a\tb a\x01b a\u2011b e\u0301x İx ＡＢ，。 कुत्ता
s'mores men's-room shouldn't've -LRB-
""".splitlines()


def differences(captions, java_tokenise):
    pairs = zip(captions, java_tokenise(captions), strict=True)
    return [(caption, expected) for caption, expected in pairs if tokenise(caption) != expected]


def test_odd_text_and_random_punctuation_equal_the_oracle(java_tokenise):
    draw = random.Random(1)
    words = ["dog", "Dog", "a", "A", "s", "t", "5", "10", "The", "n", "it", "US", "no", "st", "o", "1990"]
    marks = [*".,'\"-/&()!?:;’“”*#$%_@", *" " * 12, ". ", ", ", "'s ", "..."]
    mixed = ["".join(draw.choice(words) + draw.choice(marks) for _ in range(4)) for _ in range(3000)]
    assert differences([*ODD, *" ".join(ODD).split(" "), *mixed], java_tokenise) == []


def test_real_references_equal_the_oracle(data, coco, java_tokenise):
    captions = [caption for image in coco[0].values() for caption in image]
    captions += read_corpus(data / "coco/captions_val2017.json.gz")
    captions += read_corpus(data / "pascal50s/pascal50S.mat")
    with gzip.open(data / "spice/official_flickr8k_expert.jsonl.gz") as lines:
        captions += [caption for line in lines for caption in json.loads(line)["refs"]]
    distinct = sorted(set(captions))
    # A few plain sentences stand for the rest, but every one with more than letters and a full stop is tried.
    awkward = [text for text in distinct if not text.rstrip(". ").replace(" ", "").isalpha()]
    assert len(awkward) > 15_000
    assert differences(awkward + random.Random(0).sample(distinct, 5000), java_tokenise) == []


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\r", "\x0b", "\x0c", "\x85", "\u2028"])
def test_any_line_break_is_a_space(gap):
    assert tokenise(f"A dog.{gap}It runs{gap}") == "a dog it runs"


@given(st.text())
def test_any_text_gives_one_line_without_empty_tokens(text):
    tokens = tokenise(text)
    assert len(tokens.splitlines()) <= 1
    assert not tokens or all(tokens.split(" "))
