"""The rules. No I/O, and only the standard library, so that the hook can afford them."""
