"""The errors whose messages are written for users."""


class InputError(ValueError):
    """The data, a file or a setting cannot be used; the message names the cause."""


class FitError(ValueError):
    """The input is valid, but this method cannot work on it; the message says what to try."""


ALL_CONSTANT = "Every column is constant, so there is nothing to cluster."
