"""Running a submission from the top, in a process of its own, and collecting its answers."""
