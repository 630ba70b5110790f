"""One self-contained HTML page that tells what a study found."""

import html
import json

from gwodds.studies.result import StudyResult


def study_report(result: StudyResult) -> str:
    """The page, which has no scripts and makes no requests. Write it to a file as UTF-8."""
    return f"<!doctype html><pre>{html.escape(json.dumps(result.summary(), indent=1))}</pre>"
