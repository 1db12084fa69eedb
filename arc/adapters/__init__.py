"""The outside world: the store, git, checks and templates."""
