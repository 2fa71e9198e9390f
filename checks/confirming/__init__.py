"""The parts of confirm.py. They share no code with `sim`, so that they cannot share its mistakes."""


class NotPlayed(Exception):
    """The trace could not be played as it is written, so nothing is known of its findings."""
