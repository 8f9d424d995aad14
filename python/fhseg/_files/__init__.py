"""Reads and writes the command line's files. Heavy libraries are imported where they are used."""
