"""BLEU, METEOR, ROUGE-L and CIDEr-D, equal to pycocoevalcap's and without Java."""
