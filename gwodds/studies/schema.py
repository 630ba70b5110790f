"""The keys and types of a study's file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from gwodds.io.files import reading
from gwodds.model_text import choices
from gwodds.models.errors import InputError

EVERY = "*"  # in a table by detector: those that are not named
_WORDS = {
    "dictionary": "table",
    "Input should": "should",
    "valid ": "",
    "Field required": "this key is needed",
}


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _by_detector(value: Any) -> Any:
    if not isinstance(value, dict):
        return {EVERY: value}
    if len(table := {name.upper(): item for name, item in value.items()}) < len(value):
        raise PydanticCustomError("twice", "should name each detector once")
    return table


type Whole = Annotated[int, BeforeValidator(_whole)]
type Positive = Annotated[float, Field(gt=0)]
type Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
type ByDetector[T] = Annotated[dict[str, T], BeforeValidator(_by_detector)]


class Table(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise PydanticCustomError("table", "should be a table")
        for key in given:
            if key not in cls.model_fields:
                homes = [place for place, table in _HOMES.items() if key in table.model_fields]
                hint = f"It belongs {' or '.join(homes)}." if homes else choices(key, cls.model_fields)
                raise PydanticCustomError("unknown_key", "unknown key. {hint}", {"key": key, "hint": hint})
        return given


class SiteTable(Table):
    latitude: float
    longitude: float
    x_azimuth: float
    y_azimuth: float


class NetworkTable(Table):
    detectors: Names | None = None
    psd: ByDetector[str] = {}
    asd: ByDetector[str] = {}
    duration: Positive | None = None
    f_min: ByDetector[Positive] = {}
    f_max: ByDetector[Positive] = {}
    window: Positive = 0.1
    sites: ByDetector[SiteTable] = {}


class PopulationTable(Table):
    model: str | None = None
    settings: dict[str, Any] = {}
    priors: dict[str, Any] = {}
    mixture: dict[str, Positive] | None = None


class NoiseTable(PopulationTable):
    strain: ByDetector[Names] | None = None
    exclude: list[Annotated[list[float], Field(min_length=2, max_length=2)]] = []
    channel: ByDetector[str] = {}
    start: ByDetector[float] = {}
    sample_rate: ByDetector[Positive] = {}


class BoxTable(Table):
    f_min: Positive
    f_max: Positive
    duration: Positive


class BayesFactorTable(Table):
    signal: str | None = None
    noise: str | None = None
    signal_in_noise: bool = True


class StatisticsTable(Table):
    older: Names | None = None
    box: BoxTable | None = None
    matched_filter: bool | None = None
    bayes_factors: dict[str, BayesFactorTable] = {}
    matched_filters: dict[str, str] = {}
    functions: dict[str, str] = {}


class StudyTable(Table):
    signal: str
    name: str | None = None
    trials: Whole = 10_000
    seed: Whole = 0
    network: NetworkTable = Field(default_factory=NetworkTable)
    populations: dict[str, PopulationTable] = {}
    noise: NoiseTable = Field(default_factory=NoiseTable)
    statistics: StatisticsTable = Field(default_factory=StatisticsTable)
    questions: dict[str, Any] = {}


_HOMES: dict[str, type[Table]] = {
    "at the top, before any [table]": StudyTable,
    "in [network]": NetworkTable,
    "in [populations.NAME]": PopulationTable,
    "in [noise]": NoiseTable,
    "in [statistics]": StatisticsTable,
}


def read_tables(path: Path) -> StudyTable:
    with reading(path, "UTF-8 text"):
        text = path.read_text(encoding="utf-8-sig")
    try:
        return StudyTable.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None


def explain(error: ValidationError) -> str:
    """Each fault on a line, under its dotted path."""
    lines = []
    for fault in error.errors():
        parts = [*fault["loc"], fault.get("ctx", {}).get("key", EVERY)]
        place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in parts if p != EVERY).lstrip(".")
        message = fault["msg"]
        if fault["type"] != "unknown_key":
            for theirs, ours in _WORDS.items():
                message = message.replace(theirs, ours)
            message = message.replace("a integer", "a whole number")
            message += "." if fault["type"] == "missing" else f" (given: {fault['input']!r:.80})."
        lines.append(f"{place}: {message}" if place else message)
    return "\n  ".join(lines)
