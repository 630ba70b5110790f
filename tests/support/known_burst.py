"""The burst that the samplers are compared on."""

BURST = {"frequency": 140.0, "Q": 6.0, "hrss": 5e-23, "ra": 1.4, "dec": -1.2, "geocent_time": 0.01}
