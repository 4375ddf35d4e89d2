"""How often the right caption is found for an image, and the right image for a caption."""

import torch
from torch import Tensor

from capscope.models.retrieval.space import JointSpace
from capscope.models.whole_image_examples import Examples

_RANKS = (1, 5, 10)
_SCORES_AT_ONCE = 16_000_000


def recalls(space: JointSpace, examples: Examples) -> dict[str, float]:
    """The shares of queries with a right answer among the first 1, 5 and 10. A tie counts against it.

    Any of an image's captions is right for it.
    """
    images, texts = space.image_vectors(examples.codes), space.text_vectors(examples.captions)
    rows, owners = torch.arange(len(images), device=images.device), examples.owners.to(images.device)
    directions = {
        "image_to_text": _wrong_answers_ahead(images, rows, texts, owners),
        "text_to_image": _wrong_answers_ahead(texts, owners, images, rows),
    }
    return {
        f"{direction}_recall_at_{rank}": int((ahead < rank).sum()) / len(ahead)
        for direction, ahead in directions.items()
        for rank in _RANKS
    }


def _wrong_answers_ahead(
    queries: Tensor, query_images: Tensor, answers: Tensor, answer_images: Tensor
) -> Tensor:
    at_once, counts = max(1, _SCORES_AT_ONCE // len(answers)), []
    for part, images in zip(queries.split(at_once), query_images.split(at_once), strict=True):
        scores, wrong = part @ answers.T, images[:, None] != answer_images
        best_right = scores.masked_fill(wrong, -torch.inf).amax(dim=1, keepdim=True)
        counts.append((wrong & ~(scores < best_right)).sum(dim=1))
    return torch.cat(counts)
