"""Prints the queries' answers for people."""
