"""The recipes that solve eigenproblems over pre-segments. Importing them loads SciPy."""
