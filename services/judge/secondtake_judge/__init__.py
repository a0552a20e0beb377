"""The judge: G-Eval scores for an answer. It stores nothing, and makes its own provider calls."""
