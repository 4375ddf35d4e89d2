"""METEOR's four stages: every way in which a candidate's words could pair with a reference's."""

from collections import defaultdict

from capscope.metrics.standard.alignment import EXACT, PARAPHRASE, STEM, SYNONYM, Match
from capscope.metrics.standard.meteor_words import describe
from capscope.metrics.standard.paraphrases import ParaphraseTable


class Candidate:
    """A caption's words, prepared for matching with any number of references."""

    def __init__(self, words: list[str], table: ParaphraseTable | None) -> None:
        self.words, self._table = words, table
        self._described = list(map(describe, words))
        self._stems = {word.stem for word in self._described}
        self._synsets = frozenset[int]().union(*[word.synsets for word in self._described])
        self._word_matches: dict[str, list[Match]] = {}
        self._spans: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        self._paraphrases = []
        if table:
            for phrase, start, length in table.phrases(words):
                self._spans[phrase].append((start, length))
                if paraphrases := table.paraphrases(phrase):
                    self._paraphrases.append((paraphrases, start, length))
        self._reachable = set[int]().union(*[paraphrases for paraphrases, _, _ in self._paraphrases])

    def matches(self, reference: list[str]) -> list[list[Match]]:
        """The matches that begin at each word of the reference, in the order in which METEOR tries them."""
        known = self._word_matches
        for word in reference:
            if word not in known:
                known[word] = self._match_word(word)
        if reference == self.words:
            return [[match for match in known[word] if match.stage == EXACT] for word in reference]
        options = [known[word].copy() for word in reference]
        if self._table:
            self._add_paraphrases(options, self._table, self._table.phrases(reference))
        return options

    def _match_word(self, word: str) -> list[Match]:
        stem, synsets, _ = describe(word)
        if stem not in self._stems and synsets.isdisjoint(self._synsets):
            return []
        matches = []
        for start, own in enumerate(self._described):
            if self.words[start] == word:
                matches.append(Match(EXACT, start, 1, 1))
                continue
            if own.stem == stem:
                matches.append(Match(STEM, start, 1, 1))
            if not synsets.isdisjoint(own.synsets):
                matches.append(Match(SYNONYM, start, 1, 1))
        return sorted(matches)

    def _add_paraphrases(
        self, options: list[list[Match]], table: ParaphraseTable, phrases: list[tuple[int, int, int]]
    ) -> None:
        """The table is read in both directions, so a pair that it lists both ways matches twice."""
        own_phrases = self._spans.keys()
        for phrase, place, size in phrases:
            paraphrases = table.paraphrases(phrase)
            if paraphrases and (shared := paraphrases.keys() & own_phrases):
                for own in sorted(shared, key=paraphrases.__getitem__):
                    options[place] += [Match(PARAPHRASE, *span, size) for span in self._spans[own]]
        backwards = [
            (start, length, paraphrases[phrase], place, size)
            for phrase, place, size in phrases
            if phrase in self._reachable
            for paraphrases, start, length in self._paraphrases
            if phrase in paraphrases
        ]
        for start, length, _, place, size in sorted(backwards):
            options[place].append(Match(PARAPHRASE, start, length, size))
