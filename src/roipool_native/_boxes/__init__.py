"""Priors, decoding, score selection, overlap and suppression."""
