"""Running a task's checks."""
