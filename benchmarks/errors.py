"""Is the stated error on ln B honest? Scatter over seeds, divided by the stated error, should be near 1."""

import time

import numpy as np
from common import at_snr
from cyclopts import run

import gwodds
from gwodds.models import make_network, sine_gaussian


def main(
    seeds: int = 20, method: str = "collapsed", injection: int = 0, detectors: tuple[str, ...] = ()
) -> None:
    squares = []
    for names in detectors or ("H1,L1", "H1,L1,V1"):
        for snr in (0, 6, 15, 100):
            data = at_snr(
                sine_gaussian, make_network(names), snr, seed=1000 * injection + 10 * snr + len(names)
            )[0]
            began = time.process_time()
            results = [gwodds.infer(sine_gaussian, data, method=method, seed=seed) for seed in range(seeds)]
            values = np.array([result.log_bayes_factor for result in results])
            stated = np.sqrt(np.mean([result.log_bayes_factor_error**2 for result in results]))
            squares.append(values.var(ddof=1) / stated**2)
            print(
                f"{names:9} SNR {snr:3}  ln B {values.mean():9.3f}  stated {stated:.3f}  "
                f"ratio {np.sqrt(squares[-1]):.2f}  converged {sum(r.converged for r in results)}/{seeds}  "
                f"{(time.process_time() - began) / seeds:.1f} CPU s each",
                flush=True,
            )
    print(f"pooled ratio {np.sqrt(np.mean(squares)):.2f} (honest: 0.75 to 1.3)")


if __name__ == "__main__":
    run(main)
