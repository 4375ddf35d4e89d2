"""CHAIR (Rohrbach et al. 2018): the objects that a text names and its photo lacks."""
