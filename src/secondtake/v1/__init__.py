"""The generated gRPC contract. `make protos` rebuilds it from `protos/`."""
