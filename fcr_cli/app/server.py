"""The web server. It answers only its own page, on this machine."""

import base64
import hashlib
import re
import secrets
from pathlib import Path
from typing import Any

import flask
from flask import abort, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from fcr_cli.app.store import Conflict
from fcr_cli.app.studio import Studio
from fcr_cli.core.errors import FcrError, describe
from fcr_cli.files.formats.json_fields import well_formed
from fcr_cli.files.names import printable
from fcr_cli.views.html import filled_template, viewer_parts

_HOST = "127.0.0.1"
_OWN_NAMES = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for a tunnel through SSH
_LARGEST_REQUEST = 200 << 20  # bytes, which are held in memory, since the disk may be full
_THREADS = 8
_SCRIPTS = ("requests.js", "editing.js", "tools.js", "label.js")
_EXPORTS = "any(coco, yolo, labelme, classes, fcr)"


class Server:
    def __init__(self, studio: Studio, port: int) -> None:
        """It listens from now on. A port of 0 is any free one."""
        key = secrets.token_urlsafe(24)
        sizes = ("max_request_body_size", "inbuf_overflow", "outbuf_overflow")
        options: dict[str, Any] = dict.fromkeys(sizes, _LARGEST_REQUEST)
        try:
            server: Any = create_server(
                application(studio, key), host=_HOST, port=port, threads=_THREADS, **options
            )
        except OSError as error:
            raise FcrError(f"port {port}: {describe(error)}; choose another with --port") from error
        self._server = server
        self.address = f"http://{_HOST}:{server.effective_port}/?key={key}"

    def run(self) -> None:
        """Until Ctrl-C."""
        self._server.run()


def application(studio: Studio, key: str) -> flask.Flask:
    app, (page, policy) = flask.Flask(__name__, static_folder=None), _page()

    @app.before_request
    def guard() -> None:
        host = request.headers.get("Host", "")
        origin = request.headers.get("Origin", f"http://{host}")
        if not _OWN_NAMES.fullmatch(host) or origin != f"http://{host}":
            abort(403, "Only the page of fcr label, on this machine, is answered.")
        if not secrets.compare_digest(request.args.get("key", "").encode(), key.encode()):
            abort(403, "The key is wrong. Open the address that fcr label has printed.")
        if (request.view_args or {}).get("index", -1) >= len(studio.photos):
            abort(404, "There is no such image.")

    @app.after_request
    def keep_private(response: flask.Response) -> flask.Response:
        response.headers["Content-Security-Policy"] = policy
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.errorhandler(Exception)
    def failure(error: Exception) -> flask.Response:
        if isinstance(error, HTTPException):
            return flask.Response(error.description, error.code, mimetype="text/plain")
        status = 409 if isinstance(error, Conflict) else 422 if isinstance(error, FcrError) else 500
        return flask.Response(printable(describe(error)), status, mimetype="text/plain")

    app.add_url_rule("/", "page", lambda: page)
    _add_folder_routes(app, studio)
    _add_image_routes(app, studio)
    return app


def _add_folder_routes(app: flask.Flask, studio: Studio) -> None:
    @app.get("/status")
    def status() -> Any:
        index = max(request.args.get("image", 0, int), 0)
        return studio.status(index) | {
            "name": studio.photos.name(index) if index < len(studio.photos) else ""
        }

    @app.post("/classes")
    def add_class() -> Any:
        with well_formed("as a class"):
            studio.add_class(request.get_json()["name"], bool(request.get_json()["isObject"]))
        return studio.classes()

    @app.put("/classes")
    def change_class() -> Any:
        with well_formed("as a class"):
            given = request.get_json()
            studio.change_class(given["name"], given["newName"], bool(given["isObject"]))
        return studio.classes()

    @app.get(f"/exports/<{_EXPORTS}:kind>")
    def export(kind: str) -> Any:
        name, content = studio.export(kind)
        headers = {"Content-Disposition": f"attachment; filename={name}"}
        return flask.Response(content, headers=headers, mimetype="application/octet-stream")


def _add_image_routes(app: flask.Flask, studio: Studio) -> None:
    app.add_url_rule("/images/<int:index>", view_func=studio.image)
    app.add_url_rule("/images/<int:index>/tree", view_func=studio.tree)

    @app.get("/images/<int:index>/pixels")
    def pixels(index: int) -> Any:
        with well_formed("as a part of an image"):
            box, side = tuple(map(int, request.args["box"].split(","))), int(request.args["side"])
            content, kind = studio.canvases.get(index).view(box, side)
        return flask.Response(content, mimetype=kind)

    @app.post("/images/<int:index>/selection")
    def selection(index: int) -> Any:
        with well_formed("as clicks"):
            given = [request.get_json()[name] for name in ("inside", "outside", "box", "isHasty")]
        mask, is_final = studio.canvases.get(index).select(*given)
        return {"map": mask.json(), "isFinal": is_final}

    @app.get("/images/<int:index>/suggestions")
    def suggestions(index: int) -> Any:
        found = studio.tutor.suggestions(index)
        return flask.jsonify(found and found.json())

    @app.put("/images/<int:index>/marks")
    def save(index: int) -> Any:
        with well_formed("as marks"):
            return {"revision": studio.save(index, request.get_json())}


def _page() -> tuple[bytes, str]:
    """One piece, with nothing from the user in it; and the policy that lets only its script run."""
    folder, parts = Path(__file__).with_name("page"), viewer_parts()
    own = ((folder / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    script = "\n".join([parts["viewer"], *own])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data: blob:; connect-src 'self'; frame-ancestors 'none'; form-action 'none'"
    )
    return filled_template(folder / "label.html", parts | {"script": script}), policy
