"""What `fcr learn` prints: each class's held-out score, and where more marks would help."""

import math

from fcr_cli.classes.learning import ClassReport, Learned
from fcr_cli.core.words import counted
from fcr_cli.views.scores.tables import aligned

_GOOD_ENOUGH = 0.7  # in IoU, and in F1
_LIKE_OBJECTS = 4  # unnamed classes that cannot be told apart


def learning_report(learned: Learned, marked: int, used: int, notes: list[str]) -> str:
    """`marked` images had marks, and `used` of them were learned from."""
    model, pairs = learned.model, list(zip(learned.model.legend, learned.reports))
    source = (
        counted(used, "image") if used == marked else f"the {used} most varied of {marked} images"
    )
    size = "full size" if model.scale.factor == 1 else f"1/{1 / model.scale.factor:g} of their size"
    head = f"Learned {len(model.learned)} classes from {source}, at {size}"
    table = [["Class", "Value", "Images", "IoU", "Object F1"]]
    for each, (images, overlap, f1) in pairs:
        table.append([each.name, str(each.value), str(images), _score(overlap), _score(f1)])
    if not any(each.is_object for each in model.legend):
        table = [row[:-1] for row in table]
    held = "each image" if learned.by_image else "each stripe of the marks"
    lines = ["; ".join([head, *notes]) + ".", aligned(table), f"Scores are with {held} held out."]
    if needy := [f"{each.name} ({need})" for each, own in pairs if (need := _need(own, learned))]:
        lines.append(f"Mark more of: {', '.join(needy)}.")
    if len(needy) >= _LIKE_OBJECTS and all(e.name.isdigit() or e.is_background for e, _ in pairs):
        lines.append("If each label is one object, and not a class, add --objects NAME.")
    return "\n".join(lines)


def _score(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.2f}"


def _need(report: ClassReport, learned: Learned) -> str:
    if not report.images:
        return "no marks, so it is never found"
    if report.images == 1 and learned.by_image:
        return "marked in only one image"
    if report.overlap < _GOOD_ENOUGH:
        return "often mistaken"
    return "objects are missed, joined or split" if report.f1 < _GOOD_ENOUGH else ""
