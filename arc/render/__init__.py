"""Text for people and models. Each rendering is a pure function of what it is given."""
