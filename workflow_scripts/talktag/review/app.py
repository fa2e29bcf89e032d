"""The page's addresses."""

import io
from typing import TypeVar

from flask import Flask, Response, abort, jsonify, request, send_file
from pydantic import ValidationError

from talktag.files.errors import InputError
from talktag.files.outputs import Writer
from talktag.images.refs import ImageRef
from talktag.images.usable import BadImage
from talktag.labels.names import normalise
from talktag.review.exports import MEDIA_TYPES, exported
from talktag.review.guards import guard
from talktag.review.pictures import AUTO, STRETCHES, png
from talktag.review.questions import About, Task, Undo, Verdict, Wanted
from talktag.review.session import Session

Question = TypeVar("Question", bound=Task)
SIZES = {"small": 480, "large": 1600}


def create_app(session: Session, token: str, hub_prefix: str = "") -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 2**23
    guard(app, token, hub_prefix)

    def asked(kind: type[Question]) -> Question:
        """A plural or a misspelling of a target is that target, here as in the verdicts."""
        question = kind.model_validate(request.json)
        return question.model_copy(update={"tag": session.book.meaning(question.tag)})

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/overview")
    def overview() -> Response:
        return jsonify(session.overview())

    @app.post("/api/unseen")
    def unseen() -> Response:
        return jsonify(session.unseen(asked(Wanted)))

    @app.post("/api/verdicts")
    def verdicts() -> Response:
        return jsonify(session.verdicts(asked(Task)))

    @app.post("/api/details")
    def details() -> Response:
        return jsonify(session.details(asked(About)))

    @app.post("/api/interval")
    def interval() -> Response:
        return jsonify(session.check(asked(Task).tag).interval())

    @app.post("/api/give")
    def give() -> Response:
        return jsonify(session.give(asked(Verdict)))

    @app.post("/api/undo")
    def undo() -> Response:
        session.take_back(asked(Undo))
        return jsonify(None)

    @app.get("/image")
    def image() -> Response:
        name, stretch, size = request.args["name"], request.args["stretch"], SIZES.get(request.args["size"])
        located = session.explorer.subject(request.args["subject"]).images.get(name)
        if not (isinstance(located, ImageRef) and size and stretch in (AUTO, *STRETCHES)):
            abort(404)
        content = png(located, session.explorer.kinds[name], stretch, size)
        return Response(content, mimetype="image/png", headers={"Cache-Control": "private, max-age=3600"})

    @app.get("/found.<any(csv, fits, txt):suffix>")
    def found(suffix: str) -> Response:
        tag = session.book.meaning(Task(mode="find", tag=request.args["tag"]).tag)
        content = exported(session.found(tag), tag, suffix, Writer(session.explorer.simulated))
        name = f"{session.name}-{normalise(tag)}.{suffix}"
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
