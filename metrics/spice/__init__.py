"""SPICE: captions are parsed into scene-graph tuples, which are matched with WordNet's synonyms."""
