"""Serve the marking page to the person who started it, and to nobody else."""

import hmac
import logging
import secrets
import threading
from collections.abc import Callable

from flask import Flask, Response, abort, g, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server

from grader.errors import UserError
from grader.reports.marking.desk import Desk
from grader.reports.marking.views import views

_LOOPBACK = "127.0.0.1"
_MAX_REQUEST = 2**18
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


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


def create_app(desk: Desk, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST
    app.register_blueprint(views(desk), url_prefix=f"/{token}")
    one_at_a_time = threading.Lock()

    @app.before_request
    def admit() -> None:
        _check_request(token)
        request.get_data()  # Before the lock, so that a stalled upload holds nobody up.
        g.admitted = one_at_a_time.acquire()
        desk.catch_up()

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


def serve(desk: Desk, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. Port 0 is any free one."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its log of requests has the token.
    server = make_server(_LOOPBACK, port, create_app(desk, token), threaded=True)
    announce(f"http://{_LOOPBACK}:{server.port}/{token}/")
    server.serve_forever()
