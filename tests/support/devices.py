"""Take a GPU's code paths without one."""

import jax

from gwodds.inference import batching


def pretend_gpu(monkeypatch, rows, network):
    """One whose memory suits that many rows of the network's bins."""
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(batching, "_device_bytes", lambda: rows * network.whitening.size * 3000)
