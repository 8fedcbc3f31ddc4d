"""The course's exercises.

The module lesson_05_accumulators holds `EXERCISES`, a list, for the notebook 05_accumulators.ipynb. Modules of that
pattern are found by their names, so a new lesson is listed nowhere else.
"""
