"""What an earlier `fcr cut` left under the names that this one wants."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.pixels import Picture
from fcr_cli.files.images.opening import decoding, open_image
from fcr_cli.files.safety.records import Record, read_record
from fcr_cli.files.safety.replacing import check_not_input, check_replaceable
from fcr_cli.run.request import Request
from fcr_cli.selection.prompts import Prompts

_PROMPT_FIELDS = ("clicks", "alone", "at", "not", "box")


class Chosen(NamedTuple):
    """A selection that a person's clicks made."""

    file: Path  # its mask
    fields: dict[str, str]  # what its record says of the prompts

    def mask(self) -> np.ndarray:
        return _stored_mask(self.file)

    def prompts(self, picture: Picture) -> Prompts:
        inside, outside, box = (
            np.array(re.findall(r"\d+", self.fields.get(name, "")), int).reshape(-1, 2)
            for name in ("at", "not", "box")
        )
        corners = box.ravel() if len(box) else None
        return Prompts.checked(inside, outside, corners, False, picture.shown())


class EarlierCut:
    def __init__(
        self, source: Path, kinds: Mapping[Path, str], request: Request, record: Record
    ) -> None:
        self._source, self._request, self._record = source, request, record
        # Any other file is in the way only if it has a name that turns out to be needed.
        ours = [path for path in kinds if _is_of_the_photo(path, record)]
        whole = {path: made for path in ours if (made := self.check_replaceable(path))}
        self._own = {path: made for path, made in whole.items() if record.agrees(made, "input")}
        self._masks = [path for path in self._own if kinds[path] == "mask"]
        self._whole, self.leftovers = whole, set(whole)
        self.is_of_another_photo = len(self._own) < len(whole)

    def check_replaceable(self, path: Path) -> Record | None:
        check_not_input(path, [self._source])
        same = ("input", "source") if self._request.in_batch else ("input",)
        return check_replaceable(path, self._record, self._request.force, same)

    def finished(self, record: Record) -> Record | None:
        """A file's record, if all the files of that job are there."""
        done = [made for made in self._own.values() if record.is_same_job(made)]
        return done[0] if done and len(done) == int(done[0].fields["files"]) else None

    def chosen_by_clicks(self) -> Chosen | None:
        """The selection that clicks made for this photo alone, if its mask is there."""
        for path in self._masks:
            if _is_chosen(made := self._own[path]):
                fields = {name: made.fields[name] for name in _PROMPT_FIELDS if name in made.fields}
                return Chosen(path, fields | {"clicks": _clicks_of(made)})
        return None

    def check_no_clicks_are_lost(self) -> None:
        """For when their mask is gone, or the photo has changed."""
        for path, made in self._whole.items():
            if _is_chosen(made):
                raise FcrError(f"{path} holds what clicks chose; replace it with --force")

    def check_same_object(self, mask: np.ndarray) -> None:
        """Refuse to replace an object that shares no pixel with `mask`, unless forced to."""
        path, made = next(iter(self._own.items()), (None, None))
        if not (path and made) or self._request.force or made.agrees(self._record, "clicks"):
            return
        remedy = "keep both by adding --name NAME, or replace it with --force"
        is_plain = (
            made.fields.get("crop") != "True" and made.fields.get("background", "none") == "none"
        )
        if not (self._masks or is_plain):
            raise FcrError(f"{path} may hold another object, and its mask is gone; {remedy}")
        path = self._masks[0] if self._masks else path
        taken = _stored_mask(path)
        if taken.any() and not (taken.shape == mask.shape and (taken & mask).any()):
            add = "add to it with --subject, " if _clicks_of(made) == "none" else ""
            raise FcrError(f"{path} holds another object; {add}{remedy}")


def _is_chosen(made: Record) -> bool:
    """Clicks that a whole batch was given are no correction of one photo."""
    return _clicks_of(made) != "none" and made.fields.get("alone") != "False"


def _is_of_the_photo(path: Path, record: Record) -> bool:
    made = read_record(path) if path.is_file() else None
    return bool(made and (record.agrees(made, "input") or record.agrees(made, "source")))


def _clicks_of(made: Record) -> str:
    return made.fields.get("clicks", "unknown")  # every cut of 0.2.0 had clicks, and names none


def _stored_mask(path: Path) -> np.ndarray:
    """Of a mask or a whole, transparent cut-out; in both, the last sample shows the object."""
    with open_image(path) as decoder, decoding():
        return decoder.samples().values[..., -1] > 0
