"""The errors whose messages are written for users."""


class InputError(ValueError):
    """The data, a file or a setting cannot be used; the message names the cause.

    Examples
    --------
    >>> from tandemclust import InputError, KMeansClustering
    >>> try:
    ...     KMeansClustering(3).fit([[1.0], [2.0]])
    ... except InputError as error:
    ...     print(error)
    3 groups were asked for, but the number of distinct rows is 2.
    """


class FitError(ValueError):
    """The input is valid, but this method cannot work on it; the message says what to try.

    Examples
    --------
    >>> from tandemclust import ICS, FitError
    >>> try:
    ...     ICS().fit([[1, 0, 0], [0, 1, 0], [0, 0, 1]])
    ... except FitError as error:
    ...     print(error)
    ICS needs more rows than columns, ... Reduce it with PCA first.
    """


ALL_CONSTANT = "Every column is constant, so there is nothing to cluster."
