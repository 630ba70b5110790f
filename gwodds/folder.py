"""An analysis's output folder. Each result is saved as it finishes, so that a run can be resumed."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from gwodds.inference.result import Result
from gwodds.io.files import PathLike
from gwodds.models.errors import InputError
from gwodds.output import REPORT, SUMMARY, OutputFolder, make_folder, require_free, require_writable
from gwodds.results import load_result, save_result


class AnalysisFolder(OutputFolder):
    """Checks at once that these models' results can be written, and writes nothing until there is one."""

    def __init__(
        self, path: PathLike, names: Iterable[str], *, overwrite: bool, resume: bool = False
    ) -> None:
        super().__init__(Path(path), overwrite=overwrite, resume=resume)
        self.files = {name: re.sub(r"[^\w+-]+", "_", name) + ".nc" for name in names}
        if len({file.lower() for file in self.files.values()}) < len(self.files):
            raise InputError(f"Two of {', '.join(self.files)} would be saved under one name. Rename one.")
        if resume and not any((self.path / file).exists() for file in self.files.values()):
            self.may_replace = False  # nothing here is this run's
        if not self.may_replace:
            require_free(self.path / name for name in (SUMMARY, REPORT, *self.files.values()))
        require_writable(self.path)

    def finished(self, name: str, fingerprint: str) -> Result | None:
        """When resuming, the saved result of this very run, if there is one."""
        if not (self.resume and (path := self.path / self.files[name]).exists()):
            return None
        if (result := load_result(path)).tree.attrs["fingerprint"] != fingerprint:
            raise InputError(
                f"{path} is from a run with other data, priors or settings, so it cannot be resumed. "
                "Choose another folder, or ask to overwrite (--overwrite)."
            )
        return result

    def keep(self, name: str, result: Result, inputs: Mapping[str, Any]) -> None:
        make_folder(self.path)
        save_result(result, self.path / self.files[name], inputs=inputs, overwrite=self.may_replace)
        if self.replacing:  # an earlier run's conclusions no longer match the folder
            for stale in (SUMMARY, REPORT):
                (self.path / stale).unlink(missing_ok=True)

    def write_summary(self, summary: dict[str, Any]) -> None:
        models = {name: entry | {"file": self.files[name]} for name, entry in summary["models"].items()}
        super().write_summary(summary | {"models": models})
