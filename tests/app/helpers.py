import json
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from fcr_cli.app.run_maps import RunMap
from fcr_cli.files.formats.annotations import read_annotated_marks
from tests.classes.helpers import SHAPE, scene
from tests.helpers import save, start

NAMES = ("ground", "berry", "tile")


def photos(count=4):
    scenes = [scene(seed) for seed in range(count)]
    for number, each in enumerate(scenes):
        save(each.image, f"photos/{number}.png")
    return scenes


class Served:
    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()
        assert self.address.startswith("http://127.0.0.1:"), process.stderr.read()
        self.root, self.query = self.address.split("?")

    def ask(self, path, body=None, method=None, headers=(), query=None):
        """The status and the content."""
        query = self.query if query is None else query
        address = f"{self.root}{path}{'&' if '?' in path else '?'}{query}"
        headers = {"Content-Type": "application/json", **dict(headers)}
        request = urllib.request.Request(
            address, body and json.dumps(body).encode(), headers, method=method
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(request, timeout=600) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def json(self, *words, **options):
        status, content = self.ask(*words, **options)
        assert status == 200, content
        return json.loads(content)

    def add_classes(self):
        for name in NAMES:
            self.json("classes", {"name": name, "isObject": name != "ground"})

    def mark(self, index, own):
        """As a scene's truth has it."""
        numbers = np.where(own.objects > 0, own.objects + 2, own.classes // 2 + 1)
        body = {"map": RunMap.of(numbers).json(), "names": ["ground", "tile", *["berry"] * 5]}
        body["revision"] = self.json(f"images/{index}")["revision"]
        return self.ask(f"images/{index}/marks", body, "PUT")


@contextmanager
def served(*words, method="tree", **options):
    process = start("label", "photos", "--no-browser", "--method", method, *words, **options)
    try:
        yield Served(process)
    finally:
        process.kill()
        assert "Traceback" not in process.communicate()[1]


def saved(stem="0", folder="photos/marks"):
    """Each pixel's class, or "" where it is unmarked; and each pixel's mark."""
    path = Path(folder, f"{stem}.marks.json")
    if not path.exists():
        return np.full(SHAPE, ""), np.zeros(SHAPE, int)
    marks = read_annotated_marks(path, stem, lambda: SHAPE)
    return np.array([each.key or "" for each in marks.areas])[marks.numbers], marks.numbers


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()
