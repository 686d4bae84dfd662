"""The default method: candidates, the choice among them, and the evidence for the groups.

The estimator is in `auto.estimator`, so that the search can be imported without scikit-learn.
"""
