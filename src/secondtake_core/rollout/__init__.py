"""What the router and the console both know of a rollout."""
