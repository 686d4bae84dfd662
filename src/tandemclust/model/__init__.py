"""What a fit ends in: a predictor that needs no scikit-learn, its diagnostics and its file."""
