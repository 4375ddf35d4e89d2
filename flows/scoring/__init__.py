"""Scoring without a warehouse: the one engine of `capscope score`, `api.score` and `api.Scorer`."""
