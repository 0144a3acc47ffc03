"""The classes that a user has named."""

from typing import NamedTuple

Colour = tuple[int, int, int]
BACKGROUND = "background"
LEFT_OUT_VALUE = 255  # in a class map


class Class(NamedTuple):
    name: str
    value: int  # in a class map
    colour: Colour
    label: int | None = None  # in the marks, if they were label or colour images
    is_object: bool = False  # so that two which touch are still two

    @property
    def own_value(self) -> int:
        return self.value if self.label is None else self.label

    @property
    def is_background(self) -> bool:
        return self.name == BACKGROUND


Legend = tuple[Class, ...]


def legend_from(stored: list[dict]) -> Legend:
    """From the JSON of each class's fields."""
    return tuple(
        Class(
            str(each["name"]),
            int(each["value"]),
            (int(each["colour"][0]), int(each["colour"][1]), int(each["colour"][2])),
            None if each["label"] is None else int(each["label"]),
            bool(each["is_object"]),
        )
        for each in stored
    )
