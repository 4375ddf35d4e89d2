"""One wording for claims that prose words in many ways, so that they match a reference's."""

from capscope.metrics.claims.word_classes import COLOURS, topics
from capscope.metrics.spice.graph import SceneTuple


def _terms(text: str) -> frozenset[str]:
    return frozenset(term.replace("_", " ") for term in text.split())


_HAVE = _terms(
    "with adorn_with feature dot_with fill_with top_with mark_with equip_with embellish_with characterize_by "
    "compose_of decorate_with complete_with speckle_with boast house contain include sport"
)
_WEAR = _terms("dress_in clothe_in cloak_in adorn_in don don_in dress dress_wear dress_with clad_in")
_CLOTHES = _terms(
    "shirt t-shirt jacket coat suit dress uniform jersey sweater hoodie hat cap helmet pants jeans "
    "shorts skirt "
    "shoe boot glove vest wetsuit tie goggles sunglasses scarf apron outfit"
)
_MADE_OF = _terms("make_of make_from construct_of construct_from build_of craft_from")
# They only say that a thing is somewhere.
_PLACING = _terms("locate position situate nestle place set arrange display see find tuck")
_FIGURATIVE = _terms(
    "stand sit stretch paint dot rise unfold gleam shine come read invite dominate loom bathe cast "
    "characterize "
    "construct compose adorn add capture wait turn surround scatter"
)


def reworded(claim: SceneTuple) -> SceneTuple | None:
    """None for a manner of speaking, such as that a building "stands"."""
    if len(claim) == 1:
        return claim
    is_alive = claim[0] == "person" or topics(claim[0].rpartition(" ")[2])[:1] in (["person"], ["animal"])
    if len(claim) == 2:
        return None if claim[1] in _PLACING or (claim[1] in _FIGURATIVE and not is_alive) else claim
    subject, relation, thing = claim
    verb, _, link = relation.partition(" ")
    if relation in _MADE_OF or (thing in COLOURS and verb in ("paint", "in", "color", "colour")):
        return subject, thing
    is_worn = is_alive and thing.rpartition(" ")[2] in _CLOTHES
    if relation in _WEAR or (is_worn and (relation in _HAVE or relation == "in")):
        return subject, "wear", thing
    if relation in _HAVE:
        return subject, "have", thing
    return (subject, link, thing) if verb in _PLACING and link else claim
