"""What an earlier `fcr cut` left under the names that this one wants."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.files.images.opening import decoding, open_image
from fcr_cli.files.safety.records import Record, read_record
from fcr_cli.files.safety.replacing import check_not_input, check_replaceable
from fcr_cli.run.request import Request


class EarlierCut:
    def __init__(
        self, source: Path, kinds: Mapping[Path, str], request: Request, record: Record
    ) -> None:
        self._source, self._request, self._record = source, request, record
        # Somebody's own file is in the way only if it has a name that turns out to be needed.
        ours = [path for path in kinds if path.is_file() and read_record(path)]
        found = {path: self.check_replaceable(path) for path in ours}
        self.whole = {path: made for path, made in found.items() if made}
        self._own = {
            path: made for path, made in self.whole.items() if record.agrees(made, "input")
        }
        self._masks = [path for path in self._own if kinds[path] == "mask"]
        self.is_of_another_photo = len(self._own) < len(self.whole)

    def check_replaceable(self, path: Path) -> Record | None:
        check_not_input(path, [self._source])
        same = ("input", "source") if self._request.in_batch else ("input",)
        return check_replaceable(path, self._record, self._request.force, same)

    def finished(self, record: Record) -> Record | None:
        """A file's record, if all the files of that job are there."""
        done = [made for made in self._own.values() if record.is_same_job(made)]
        return done[0] if done and len(done) == int(done[0].fields["files"]) else None

    def chosen_by_clicks(self) -> tuple[Path, str] | None:
        """The mask, and the record's name for its clicks, if a person's clicks made it."""
        for path in self._masks:
            if (clicks := _clicks_of(self._own[path])) != "none":
                return path, clicks
        return None

    def check_same_object(self, mask: np.ndarray) -> None:
        """Refuse to replace an object that shares no pixel with `mask`."""
        for path in self._masks[:1] or list(self._own)[:1]:
            made = self._own[path]
            if _clicks_of(made) == self._record.fields["clicks"]:
                return
            if self._request.in_batch and self._record.fields["clicks"] == "none":
                raise FcrError(f"{path} holds what clicks chose; replace it with --force")
            taken = stored_mask(path)
            if taken.any() and not (taken.shape == mask.shape and (taken & mask).any()):
                add = "add to it with --subject, " if _clicks_of(made) == "none" else ""
                raise FcrError(
                    f"{path} holds another object; {add}keep both by adding --name NAME, "
                    "or replace it with --force"
                )


def _clicks_of(made: Record) -> str:
    return made.fields.get("clicks", "unknown")  # every cut of 0.2.0 had clicks, and names none


def stored_mask(path: Path) -> np.ndarray:
    """Of a mask or a cut-out; in both, the last sample shows the object."""
    with open_image(path) as decoder, decoding():
        return decoder.samples().values[..., -1] > 0
