"""The router: asks for takes and scores, picks, stores and replies. It never calls a provider."""
