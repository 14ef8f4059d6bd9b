"""One tool's checks, compiled once."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gatecell.config.base import within
from gatecell.config.output import Output
from gatecell.framing import Cover, Hidden, Stream, View
from gatecell.screening import credentials, redaction
from gatecell.screening.detector import detect
from gatecell.screening.findings import Finding
from gatecell.screening.live import LiveScreen
from gatecell.screening.result_schema import ResultSchema


class Screened(NamedTuple):
    findings: Sequence[Finding]
    credentials: Sequence[Cover]
    fault: str | None
    """Why stdout does not fit the result schema, with nothing of the output in it."""
    view: View
    """What a model may see, for `gatecell.framing`."""


class Screen:
    def __init__(self, settings: Output) -> None:
        self._settings = settings
        self._clean = Screened((), (), None, View(limit=settings.model_limit))
        schema = settings.result_schema
        with within("schema"):
            self._schema = None if schema is None else ResultSchema(schema)

    def check(self, stdout: bytes, stderr: bytes) -> Screened:
        return self.check_all({"stdout": stdout, "stderr": stderr})

    def check_all(self, streams: Mapping[Stream, bytes]) -> Screened:
        """The schema holds however the tool ended, or failing would be a way round it."""
        findings: list[Finding] = []
        found: list[Cover] = []
        for stream, data in streams.items():
            if data:
                findings += detect(stream, data)
                found += credentials.find(stream, data)
        fault = self._schema.fault(streams["stdout"]) if self._schema else None
        if not (findings or found or fault):
            return self._clean
        action, covers = self._settings.on_injection, list(found)
        if fault:
            covers.append(Cover("stdout", 0, credentials.TO_THE_END, Hidden.MISFIT))
        if action != "flag":
            covers += (redaction.paragraph(one, streams[one.stream]) for one in findings)
        withheld = bool(findings) and action == "withhold"
        view = View(covers, bool(findings), withheld, self._settings.model_limit)
        return Screened(findings, found, fault, view)

    def stream(self) -> LiveScreen:
        """For the live output of one call."""
        hide_flagged = self._settings.on_injection != "flag"
        return LiveScreen(hide_flagged=hide_flagged, hide_stdout=self._schema is not None)


def compile_patterns() -> None:
    """For a server's start-up. Otherwise the first output that needs a pattern compiles it."""
    sample = b"-----BEGIN PRIVATE KEY-----\n"
    Screen(Output()).stream().feed("stdout", sample)
