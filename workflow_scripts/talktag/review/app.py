"""The page's addresses, and keeping other users of the machine and other web pages out.

The token is the first part of every address. A cookie would also be sent to whoever listens on another port.
"""

import io
from collections.abc import Callable, Iterable
from pathlib import Path
from secrets import compare_digest
from tempfile import TemporaryDirectory
from typing import TypeVar
from wsgiref.types import StartResponse, WSGIEnvironment
from wsgiref.util import shift_path_info

import pandas as pd
from flask import Flask, Response, abort, jsonify, request, send_file
from pydantic import ValidationError
from werkzeug import Request

from talktag.errors import InputError
from talktag.files.outputs import Writer
from talktag.images.refs import ImageRef
from talktag.images.usable import BadImage
from talktag.labels.names import normalise
from talktag.review.live import Review
from talktag.review.loop import SampleWanted
from talktag.review.pictures import AUTO, STRETCHES, png
from talktag.review.session import About, Task, Undo, Verdict, Wanted
from talktag.samples.summary import write_sample

Question = TypeVar("Question", bound=Task)
SIZES = {"small": 480, "large": 1600}
MEDIA_TYPES = {"csv": "text/csv", "fits": "application/fits", "txt": "text/plain", "zip": "application/zip"}
# With any port, as an SSH tunnel may end at another.
LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
REFUSAL = "Open the whole address that `talktag review` printed. It changes each time that the command starts.\n"


def create_app(review: Review, token: str, hub_prefix: str = "") -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 2**23
    guard(app, token, hub_prefix)

    def asked(kind: type[Question]) -> Question:
        """A plural or a misspelling of a target is that target, here as in the verdicts."""
        question = kind.model_validate(request.json)
        return question.model_copy(update={"tag": review.session.book.meaning(question.tag)})

    def teaching(question: Question) -> Question:
        if question.mode == "find":
            review.learn(question.tag)
        return question

    def give() -> str:
        at = review.session.give(verdict := asked(Verdict))
        teaching(verdict)
        return at

    def train() -> None:
        review.when_idle().add_target(asked(Task).tag)
        review.run()

    def draw() -> None:
        review.when_idle().add_sample(asked(SampleWanted))
        review.run()

    posted: dict[str, Callable[[], object]] = {
        "unseen": lambda: review.session.unseen(teaching(asked(Wanted))),
        "withheld": lambda: review.session.withheld(asked(Wanted)),
        "examples": lambda: review.session.examples(asked(Wanted)),
        "matches": lambda: review.session.matches(asked(Wanted)),
        "mentions": lambda: review.session.mentions(asked(Wanted)),
        "verdicts": lambda: review.session.verdicts(asked(Task)),
        "details": lambda: review.session.details(asked(About)),
        "interval": lambda: review.session.check(asked(Task).tag).interval(),
        "give": give,
        "undo": lambda: review.session.take_back(asked(Undo)),
        "steps": lambda: review.loop.steps(asked(Task).tag),
        "index": lambda: review.run(only_index=True),
        "train": train,
        "draw": draw,
        "finish": review.run,
        "forget": lambda: review.when_idle().forget(asked(Task).tag),
        "cancel": review.runs.cancel,
    }

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/overview")
    def overview() -> Response:
        return jsonify(review.session.overview())

    @app.get("/api/news")
    def news() -> Response:
        return jsonify(review.news())

    @app.post(f"/api/<any({', '.join(posted)}):name>")
    def answer(name: str) -> Response:
        return jsonify(posted[name]())

    @app.get("/image")
    def image() -> Response:
        explorer = review.session.explorer
        name, stretch, size = request.args["name"], request.args["stretch"], SIZES.get(request.args["size"])
        located = explorer.subject(request.args["subject"]).images.get(name)
        if not (isinstance(located, ImageRef) and size and stretch in (AUTO, *STRETCHES)):
            abort(404)
        content = png(located, explorer.kinds[name], stretch, size)
        return Response(content, mimetype="image/png", headers={"Cache-Control": "private, max-age=3600"})

    @app.get("/found.<any(csv, fits, txt):suffix>")
    @app.get("/sample.<any(zip):suffix>")
    def download(suffix: str) -> Response:
        session = review.session
        tag = session.book.meaning(Task(mode="find", tag=request.args["tag"]).tag)
        if suffix == "zip":
            content = review.when_idle().archive(tag)
        else:
            content = exported(session.found(tag), tag, suffix, Writer(session.explorer.simulated))
        name = f"{review.workflow.name}-{normalise(tag)}.{suffix}"
        return send_file(io.BytesIO(content), MEDIA_TYPES[suffix], as_attachment=True, download_name=name)

    @app.errorhandler(ValidationError)
    def invalid(error: ValidationError) -> tuple[Response, int]:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        return jsonify(error=f"{where}: {first['msg'].removeprefix('Value error, ')}"), 400

    @app.errorhandler(InputError)
    @app.errorhandler(BadImage)
    def mistake(error: Exception) -> tuple[Response, int]:
        return jsonify(error=str(error)), 400

    @app.errorhandler(OSError)
    def failure(error: OSError) -> tuple[Response, int]:
        return jsonify(error=str(error)), 503

    return app


def exported(found: pd.DataFrame, tag: str, suffix: str, write: Writer) -> bytes:
    """`txt` is a subject list, for `panoptes subject-set add-subjects`."""
    if suffix == "txt":
        return "".join(f"{each}\n" for each in found["subject_id"]).encode()
    found = found.drop(columns=["ra", "dec"]) if len(found) and found["ra"].isna().all() else found
    with TemporaryDirectory() as folder:
        path = Path(folder, f"found.{suffix}")
        if suffix == "fits":
            header = write.marked(pd.DataFrame({"tag": [tag]})).iloc[0]
            write_sample(write.marked(found.drop(columns="tag")), header, path)
        else:
            write.table(found, path)
        return path.read_bytes()


def _is_the_page(request: Request, hub_prefix: str) -> bool:
    """JupyterHub's proxy passes on the hub's own host and origin, and says under which path it serves us.

    A page whose name was pointed at this machine could say so too, but its host would end in our port.
    """
    host, own_port = request.headers.get("Host", ""), request.environ["SERVER_PORT"]
    name, _, port = host.rpartition(":")
    if hub_prefix and request.headers.get("X-Forwarded-Context") == f"{hub_prefix}proxy/{own_port}":
        return port != own_port and request.origin in (None, f"https://{host}", f"http://{host}")
    return (name if port.isdigit() else host).lower() in LOOPBACK and request.origin in (None, f"http://{host}")


def guard(app: Flask, token: str, hub_prefix: str = "") -> None:
    inner = app.wsgi_app

    def guarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # From here on the path lacks the token, so no logged error holds it.
        given, request = shift_path_info(environ) or "", Request(environ)
        if compare_digest(given.encode(), token.encode()) and _is_the_page(request, hub_prefix):
            return inner(environ, start_response)
        return Response(REFUSAL, 403, HEADERS, "text/plain")(environ, start_response)

    app.wsgi_app = guarded  # type: ignore[method-assign]

    @app.after_request
    def _with_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response
