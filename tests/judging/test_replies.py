"""From a server's response to a verdict."""

import json
import math

import pytest

from capscope.models.answering.records import REFUSAL, Reply
from capscope.models.answering.responses import reply_of
from capscope.models.answering.transport import Response
from capscope.models.judging.verdicts import question_about, verdict_of
from support.chat_server import completion


def step(token, **others):
    listed = [{"token": one, "logprob": math.log(chance)} for one, chance in others.items()]
    return {"token": token, "logprob": math.log(others.get(token, 0.9)), "top_logprobs": listed}


def served(text, *steps, **message):
    status, body = completion(text, **message)
    body["choices"][0]["logprobs"] = {"content": steps} if steps else None
    reply = reply_of(Response(status, {}, json.dumps(body).encode()), "seer", 16, str)
    return verdict_of([reply], is_served=True)


def test_spellings_of_yes_are_set_against_those_of_no():
    assert served("Yes", step("Yes", Yes=0.5, No=0.2, yes=0.1, Maybe=0.1)) == pytest.approx((0.75, 0.5))


def test_vqascore_over_an_api_looks_at_the_two_likeliest_tokens_only():
    assert served("No", step("No", No=0.6, Maybe=0.2, Yes=0.1)) == pytest.approx((1 / 7, 0.4))


def test_an_answer_that_is_not_listed_is_no_likelier_than_what_is_left():
    assert served("Yes", step("Yes", Yes=0.98, The=0.015)).p_true == pytest.approx(0.98 / 0.985)
    assert served("Yes", step("Yes")).p_true == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("text", "before", "message"),
    [
        ("**No**", ["**"], {}),
        ("Answer: No", ["Answer", ":"], {}),
        ("<think>Yes or No?</think>No", ["<think>", "Yes", "or", "No", "?", "</think>"], {}),
        ("No", ["Yes", "No"], {"reasoning_content": "Yes No"}),
    ],
)
def test_the_chances_are_those_at_the_answers_own_first_word(text, before, message):
    found = served(text, *map(step, before), step("No", No=0.6, Yes=0.2), **message)
    assert found.p_true == pytest.approx(0.25)


@pytest.mark.parametrize(("text", "p_true"), [("Yes.", 1), ("yes, it does", 1), ("NO", 0), ("No, a cat.", 0)])
def test_a_plain_answer_is_sure_and_has_no_vqascore(text, p_true):
    assert served(text) == (p_true, None)


@pytest.mark.parametrize(
    "text", ["Maybe", "", "Not sure", "Nobody knows", "No idea", "Yes and no", "Yesterday"]
)
def test_any_other_reply_is_no_verdict(text):
    assert served(text, step(text, Yes=0.3, No=0.1)) is None


def test_a_refusal_is_no_verdict():
    assert verdict_of([Reply("No, I will not.", REFUSAL)], is_served=True) is None


def test_two_wordings_are_averaged_in_log_odds_and_the_first_gives_vqascore():
    first, second = (
        Reply("Yes", chances=[(" Yes", math.log(yes)), (" No", math.log(no))])
        for yes, no in ((0.4, 0.1), (0.9, 0.1))
    )
    assert verdict_of([first, second], is_served=False) == pytest.approx((6 / 7, 0.4))


def test_the_question_is_the_published_one():
    assert question_about("a {dog}") == 'Does this figure show "a {dog}"? Please answer Yes or No.'
