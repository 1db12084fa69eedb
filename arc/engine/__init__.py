"""The verbs. Each returns values or raises ArcError, and prints nothing."""
