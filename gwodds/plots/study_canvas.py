"""What the plots of a study share: a statistic looks the same in all of them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from gwodds.models.errors import InputError
from gwodds.plots.canvas import WIDTH, as_text, new_figure, series_styles

if TYPE_CHECKING:
    from gwodds.studies.result import StudyResult


def band_style(count: int = 1) -> dict[str, Any]:
    """Fainter the more bands there are, since they pile up."""
    return {"alpha": min(0.2, 0.5 / count), "linewidth": 0}


def styles_of(study: "StudyResult", statistics: Sequence[str] | None = None) -> dict[str, dict[str, Any]]:
    """The line style of each chosen statistic. The reference is black, and wider than the rest."""
    styles: dict[str, dict[str, Any]] = {study.reference: {"color": "black", "linewidth": 2.0}}
    for name, (colour, dash) in zip(study.statistics[1:], series_styles(), strict=False):
        styles[name] = {"color": colour, "linestyle": dash, "linewidth": 1.3}
    chosen = [statistics] if isinstance(statistics, str) else statistics or study.statistics
    if unknown := [name for name in chosen if name not in styles]:
        raise InputError(f"The study has no statistic {unknown[0]!r}. It has: {', '.join(styles)}.")
    return {name: styles[name] for name in chosen}


def at_question(study: "StudyResult", table: Any, question: str | None, what: str) -> tuple[Any, str]:
    """A table's rows at one threshold, and that threshold's label."""
    question = question or study.main_question
    rows = table[table.question == question]
    if rows.empty:
        known = ", ".join(table.question.unique())
        raise InputError(
            f"The study has no {what} at {question!r}. It has one at: {known}."
            if known
            else f"The study measured no {what}."
        )
    return rows, str(question)


def gridded(axes: Axes | None, height: float = 4.0) -> Axes:
    axes = axes or new_figure(WIDTH, height).add_subplot()
    axes.grid(True, alpha=0.3, linewidth=0.5)
    return axes


def legend_beside(axes: Axes, lines: Mapping[str, Artist]) -> None:
    labels = [as_text(name) for name in lines]
    axes.legend(
        lines.values(), labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small"
    )
