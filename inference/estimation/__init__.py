"""Estimators, intervals, reweighting and signal-to-noise ratios, for any model."""
