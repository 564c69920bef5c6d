"""The first day: a recipe for a path, and the files that a project folder needs."""
