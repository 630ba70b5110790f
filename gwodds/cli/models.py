"""``gwodds models``."""

import inspect
from collections.abc import Callable
from typing import Any

from gwodds.cli.options import Flag


def models(*names: str, brief: Flag = False) -> None:
    """List hypotheses with their parameters, units and priors.

    Args:
        names: Shipped models, FILE.py:FUNCTION, or sums A+B. By default every shipped model.
        brief: Only each one's name and what it is.
    """
    import gwodds
    from gwodds.authoring.outline import Outline
    from gwodds.inference.program import read_model
    from gwodds.model_text import find_models

    # Every shipped model has its signals within this band.
    network = gwodds.make_network("H1,L1", duration=1, f_max=4096)
    named = find_models("models", names) if names else dict(gwodds.models.MODELS)
    width = max(map(len, named))
    for name, model in named.items():
        about = "" if "+" in name else _about(model)
        if brief:
            print(f"{name:<{width}}  {about}".rstrip())
            continue
        lines = [*Outline.of(read_model(model, network), network).site_lines(), *_settings(model)]
        print(name + f": {about}" * bool(about), *(f"  {line}" for line in lines), "", sep="\n", flush=True)
    if not brief:
        print(
            "These are for H1 and L1 from 20 to 4096 Hz, with a window of 0.1 s. f(a) depends on the site a."
        )


def _about(model: Callable[..., Any]) -> str:
    return (inspect.getdoc(getattr(model, "func", model)) or "").partition("\n")[0].replace("`", "")


def _settings(model: Callable[..., Any]) -> list[str]:
    """The keywords that `functools.partial`, or a study's ``settings``, can change."""
    from gwodds.inference.slips import signature_of

    keywords = [p for p in signature_of(model).parameters.values() if p.kind is p.KEYWORD_ONLY]
    texts = [f"{p.name}={getattr(p.default, '__name__', p.default)}" for p in keywords]
    return [f"settings: {', '.join(texts)}"] * bool(texts)
