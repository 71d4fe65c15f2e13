"""Which histories to play, as the Makefile's targets say."""

import os


def chosen_seeds(default):
    """From one number, or a range such as 1-20."""
    first, _, last = (os.environ.get("HCLK8S_TEST_SEEDS") or default).partition("-")
    return range(int(first), int(last or first) + 1)


def chosen_rounds(default):
    return int(os.environ.get("HCLK8S_TEST_ROUNDS") or default)
