"""Work that travels through git: `arc check`, signatures and follow-ups."""
