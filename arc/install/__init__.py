"""Puts Arc into an agent client, takes it out, and checks that it works there."""
