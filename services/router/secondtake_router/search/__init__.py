"""Finding a request's documents."""
