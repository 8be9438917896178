"""What a command found."""

import html
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from . import _core
from ._errors import InputError, UsageError
from ._files import publish

if TYPE_CHECKING:
    import pandas

COLUMNS = ["check", "status", "id", "summary", "action", "paths"]
# A screen opens with what was read, and closes with a command to run or with a hint at --verbose.
SCREEN = re.compile(r"Read .*?Skipped\s\d.*\n(Next: |--verbose )[^\n]*\n", re.DOTALL)


@dataclass(frozen=True, repr=False)
class Report:
    """Prints as the screen does, and shows as the page in a notebook."""

    exit_status: int
    """0 when done, 1 when a gate or target failed, 3 when one had too little evidence."""
    _json: str = field(repr=False)
    _text: str = field(repr=False)
    _page: str = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` writes."""
        document: dict[str, Any] = json.loads(self._json)
        return document

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each finding, and for each check without any. It needs pandas."""
        import pandas

        rows = [
            {"check": name, "status": row.get("severity", check["status"]), **row}
            for name, check in self.to_dict()["checks"].items()
            for row in check["findings"] or [{"summary": check["summary"], "paths": []}]
        ]
        return pandas.DataFrame(rows, columns=COLUMNS)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes it as .json, .html or .txt. Only `force` replaces a file that is no report."""
        forms = {".json": self._json, ".html": self._page, ".txt": self._text}
        if (suffix := Path(path).suffix.lower()) not in forms:
            raise UsageError(f"{path}: a report is saved as {', '.join(forms)}")
        file = Path(path)
        if file.is_file() and not force and not self._is_report(file):
            advice = "name another path, or give `force` to replace it"
            raise InputError(f"{path}: exists already and may hold your work; {advice}")
        publish(file, forms[suffix].encode())

    def _is_report(self, file: Path) -> bool:
        if file.suffix.lower() != ".txt":
            return _core.is_own_output(file)
        text = file.read_text("utf-8", errors="replace")
        return text in ("", self._text) or SCREEN.fullmatch(text) is not None

    def assert_ok(self, fail_on: Literal["warn", "fail"] = "warn") -> None:
        """Fails a test on a missed target, a new finding this grave, a doubt, or no answer."""
        __tracebackhide__ = True
        document, grave = self.to_dict(), {"warn": ["warn", "fail"], "fail": ["fail"]}[fail_on]
        known, checks = document.get("baseline", {}).get("known", []), document["checks"].values()
        findings = [finding for check in checks for finding in check["findings"]]
        is_new = any(
            finding["severity"] in grave and finding["id"] not in known for finding in findings
        )
        is_blind = checks and all(
            check["status"] in ("inconclusive", "skipped") for check in checks
        )
        is_in_doubt = any(finding["id"].startswith("files/in-doubt") for finding in findings)
        if is_new or is_blind or is_in_doubt or self.exit_status:
            raise AssertionError(f"secondpoll {document['command']}:\n{self._text}")

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles from the notebook's.
        style = "width:100%;height:42rem;border:0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self._page)}"></iframe>'
