"""gRPC servers, set up once for every service."""
