"""The fast route for approximants: coarse frequency bins, and a bank that follows the waveform's metric."""
