"""How a model's answers ended, and what they cost. The view `answers` has each."""

from capscope.analyses.base import Analysis
from capscope.analyses.finding import Finding


def _count(name: str, label: str, meaning: str, status: str) -> Finding:
    formula = f"sum((status = '{status}')::integer)"
    return Finding(name, label, meaning, formula, "count", better="lower", source="answers")


class AnswerCounts(Analysis):
    name, level, needs, topic = "answer_counts", "run", ("model",), "Answers"
    findings = (
        Finding("answer_count", "Answers", "The model's answers: one for each image, region or sample.",
            "select nullif(count(*), 0) from answers", "count"),
        _count("refusal_count", "Refusals", "Answers in which the model or its server declined.", "refusal"),
        _count("empty_answer_count", "Empty answers", "Answers with no text, once cleaned.", "empty"),
        _count("cut_off_answer_count", "Cut-off answers", "Answers that reached the limit of tokens.",
            "cut_off"),
        Finding("prompt_tokens", "Prompt tokens", "Tokens of all the prompts, with their images.",
            "select sum(prompt_tokens) from answers", "count"),
        Finding("completion_tokens", "Answer tokens", "Tokens of all the answers, with any reasoning.",
            "select sum(completion_tokens) from answers", "count"),
    )  # fmt: skip

    def signature(self) -> dict[str, str]:
        return {}  # that of the cleaning covers it
