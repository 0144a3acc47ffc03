"""The photos of the folder that is marked. Listing them opens none."""

from pathlib import Path

from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.pixels import Picture
from fcr_cli.core.settings import Settings
from fcr_cli.files.images.opening import decoded, open_image
from fcr_cli.files.names import HEIC_SUFFIXES, PHOTO_SUFFIXES, files_under, folded, printable
from fcr_cli.files.outputs import OUTPUTS, endings

_OUR_ENDINGS = (*endings(OUTPUTS.keys() - {"frame"}), ".mask.png", ".cutout.png")


class Photos:
    def __init__(self, folder: Path, apart: list[Path]) -> None:
        """Folders in `apart` hold marks, which may be pictures too."""
        with about(folder):
            folder.stat()
            if not folder.is_dir():
                raise FcrError("is a file; name the folder that holds your photos")
        self.folder, suffixes = folder, PHOTO_SUFFIXES | HEIC_SUFFIXES
        inside = [each.resolve() for each in apart if each.resolve() != folder.resolve()]
        self.paths = [
            path
            for path in files_under(folder, lambda locked: None, passed_over=inside)
            if path.suffix.lower() in suffixes and not path.name.endswith(_OUR_ENDINGS)
        ]

    def __len__(self) -> int:
        return len(self.paths)

    def place(self, index: int) -> Path:
        """Its path within the folder."""
        return self.paths[index].relative_to(self.folder)

    def name(self, index: int) -> str:
        return printable(self.place(index).as_posix())

    def check_own_stem(self, index: int) -> None:
        """Marks are paired by stem, so the first of several such photos keeps them."""
        stem = folded(self.paths[index].with_suffix(""))
        for other in self.paths[max(index - len(PHOTO_SUFFIXES), 0) : index]:
            if folded(other.with_suffix("")) == stem:
                raise FcrError(f"would share its marks with {other.name}; rename one")

    def checked(self, index: int) -> Path:
        with about(path := self.paths[index]):
            self.check_own_stem(index)
            self._check_inside(path)
        return path

    def read(self, index: int, settings: Settings) -> Picture:
        with open_image(self.checked(index), settings.bands) as decoder:
            for each in decoder.files:
                self._check_inside(each)
            return decoded(decoder, settings)[1].picture

    def _check_inside(self, path: Path) -> None:
        if not path.resolve().is_relative_to(self.folder.resolve()):
            raise FcrError("leads outside the folder, which is not served; copy it here")
