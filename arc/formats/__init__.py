"""What Arc reads, checked by pydantic, with a line for every problem."""
