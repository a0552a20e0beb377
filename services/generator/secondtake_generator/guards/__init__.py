"""The guards that look at a request before a model does, and at what the model wrote."""
