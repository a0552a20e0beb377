"""The guard policy, and the guards that a request meets on entering any service."""
