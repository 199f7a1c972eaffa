"""Serve the marking pages to those who were given their address, and to nobody else."""

import hmac
import logging
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from flask import Flask, Response, abort, g, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server

from grader.errors import UserError
from grader.reports.marking.queue import MarkingQueue
from grader.reports.marking.views import routes

_LOOPBACK = "127.0.0.1"
_MAX_REQUEST = 2**18
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(queue: MarkingQueue, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. With port 0, it chooses one."""
    token = secrets.token_urlsafe(24)
    app = create_app(queue, token)
    note = queue.book.state / "marking" / f"{queue.problem_set.name}.port"
    try:
        port = _free(port) if port else _usual_port(note)
    except OSError as error:
        raise UserError(
            f"Port {port} cannot be used: {error.strerror}. Try another --port."
        ) from None
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its log of requests has the token.
    server = make_server(_LOOPBACK, port, app, threaded=True)
    announce(f"http://{_LOOPBACK}:{port}/{token}/")
    server.serve_forever()


def _free(port: int) -> int:
    with socket.create_server((_LOOPBACK, port)) as trial:
        return int(trial.getsockname()[1])


def _usual_port(note: Path) -> int:
    """The same as last time if it is free, since a browser keeps its drafts by port."""
    with suppress(OSError, ValueError, OverflowError):
        return _free(int(note.read_bytes()))
    port = _free(0)
    note.write_bytes(b"%d" % port)
    return port


def create_app(queue: MarkingQueue, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST
    app.register_blueprint(routes(queue), url_prefix=f"/{token}")
    one_at_a_time = threading.Lock()

    @app.before_request
    def admit() -> None:
        _check_request(token)
        request.get_data()  # Before the lock, so that a stalled upload holds nobody up.
        g.admitted = one_at_a_time.acquire()
        queue.catch_up()

    @app.teardown_request
    def release(_: BaseException | None) -> None:
        if g.pop("admitted", False):
            one_at_a_time.release()

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Content-Security-Policy", "default-src 'none'")
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(UserError)
    def failed(error: UserError) -> Response:
        return Response(str(error), 422, mimetype="text/plain")

    return app


def _check_request(token: str) -> None:
    """The token is in the path, because a cookie would go to every port of this machine."""
    if request.host.partition(":")[0] not in (_LOOPBACK, "localhost"):
        abort(403, "This page answers only at 127.0.0.1 or localhost.")
    if not hmac.compare_digest(request.path.split("/")[1].encode(), token.encode()):
        abort(403, "Open the address that `grade mark` printed. It is new at each start.")
    header, own = request.headers.get, f"http://{request.host}"
    followed_link = request.method == "GET" and header("Sec-Fetch-Dest") == "document"
    foreign = header("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if header("Origin", own) != own or (foreign and not followed_link):
        abort(403, "Requests from other sites are refused.")
