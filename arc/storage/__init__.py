"""The .arc/ folder."""
