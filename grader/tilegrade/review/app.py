"""The app's routes: its pages, the attachments, and the changes that a page can send."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from flask import Flask, abort, g, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue as Reply
from markupsafe import Markup
from msgspec import Meta, Struct

from tilegrade.gradebook.database import GradebookBusy
from tilegrade.gradebook.records import AdjustmentEntry
from tilegrade.gradebook.store import Gradebook
from tilegrade.intake.names import base_name, clean
from tilegrade.model.errors import GraderError, InputError
from tilegrade.model.result import CONFIRM
from tilegrade.model.source import Place
from tilegrade.reports.class_page import class_values
from tilegrade.reports.similar_page import SIMILAR_PAGE
from tilegrade.reports.templates import template_environment
from tilegrade.review.access import guard
from tilegrade.review.changes import Conflict, StudentEditor, on_line, undo
from tilegrade.review.class_view import ClassView, Presence
from tilegrade.review.student_page import student_values, work_shown
from tilegrade.review.work import DOWNLOAD, PDF, SVG, media_type
from tilegrade.workflows.grading.enrolment import login_name
from tilegrade.workflows.marking import Change, Marking

# For pages that a course's own templates made, and for files that students made.
_SCRIPTLESS = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
# A browser's PDF viewer has an origin of its own, and does not start in a sandboxed frame.
_PDF_POLICY = "script-src 'none'; frame-ancestors 'self'"


class AuthoredRequest(Struct, kw_only=True):
    """The body of a request, with the name of the TA who sent it."""

    who: Annotated[str, Meta(max_length=80)] = ""


class Visit(AuthoredRequest):
    tab: Annotated[str, Meta(max_length=80)]
    is_leaving: bool = False


class Fields(AuthoredRequest):
    work: str
    values: dict[str, str]
    seen: dict[str, str] = {}
    for_class: bool = False  # Its rulings also go to all who wait on the same checks.


class Comment(AuthoredRequest):
    work: str
    text: str
    points: str = ""
    place: Place | None = None
    group: str = ""


class Undo(AuthoredRequest):
    time: datetime


Body = TypeVar("Body", bound=AuthoredRequest)


def create_app(marking: Marking, token: str, on_saved: Callable[[], None]) -> Flask:
    app = Flask(__name__, static_folder=None)
    guard(app, token)
    routes = Routes(marking, on_saved)
    pages: dict[str, Callable[..., Reply]] = {
        "/": routes.overview,
        "/next": routes.next_student,
        "/similar": routes.similar,
        "/students/<key>": routes.student,
        "/students/<key>/feedback": routes.feedback,
        "/students/<key>/attachments/<digest>": routes.attachment,
    }
    for rule, route in pages.items():
        app.get(rule)(route)
    for action in ("set_fields", "comment", "undo", "visit"):
        app.post(f"/students/<key>/{action}")(getattr(routes, action))
    for error in (InputError, GraderError):
        app.register_error_handler(error, routes.explain)

    @app.url_defaults
    def keep_the_view(endpoint: str, values: dict[str, Any]) -> None:
        for name in ("section", "hide") if endpoint != "attachment" else ():
            values.setdefault(name, request.args.get(name) or None)

    return app


class Routes:
    def __init__(self, marking: Marking, on_saved: Callable[[], None]) -> None:
        self._marking, self._on_saved = marking, on_saved
        self._presence = Presence()
        # Its templates build on the built-in pages, whatever a course has made of its own.
        self._environment = template_environment(Path(__file__).parent)
        self._environment.globals.update(url_for=url_for, modules=_modules())

    def overview(self) -> Reply:
        with self._marking.reading():
            marking, view = self._marking, self._view()
            address = url_for("student", key="KEY")
            key = str if view.hides_names else view.key
            values = class_values(
                [view.shown(id) for id in view.ids],
                marking.assignment,
                lambda id: address.replace("KEY", key(id), 1),
            )
            notices = [] if view.hides_names else marking.notices
            return self._render("overview.html", view, notices=notices, live=True, **values)

    def student(self, key: str) -> Reply:
        with self._marking.reading() as book:
            return self._student_page(key, book)

    def next_student(self) -> Reply:
        """Goes to the class page when nobody is left but those whom other TAs have open."""
        with self._marking.reading():
            view, tab = self._view(), request.args.get("tab", "")[:80]
            taken = self._presence.others(tab)
            waiting = {
                id for id in view.to_do if taken.keys().isdisjoint([id, *view.teammates(id)])
            }
            order = view.after(view.find(request.args.get("after", "")))
            id = next((id for id in order if id in waiting), "")
            if tab:
                self._presence.note(tab, id, "")
            return redirect(url_for("student", key=view.key(id)) if id else url_for("overview"))

    def feedback(self, key: str) -> Reply:
        with self._marking.reading() as book:
            page = self._marking.pages.feedback(book.result(self._find(key)))
        return page, {"Content-Security-Policy": _SCRIPTLESS}

    def similar(self) -> Reply:
        page = (self._marking.path / SIMILAR_PAGE).read_text("utf-8")
        back = Markup('href="{}"').format(url_for("overview"))
        policy = _SCRIPTLESS.replace("sandbox", "sandbox allow-modals")  # For printing.
        return page.replace('href="index.html"', back), {"Content-Security-Policy": policy}

    def attachment(self, key: str, digest: str) -> Reply:
        with self._marking.reading() as book:
            attempts = self._marking.students[self._find(key)].attempts
            names = {it.digest: it.name for each in attempts for it in each.attachments or ()}
            data = book.attachment(digest) if digest in names else abort(404)
        kind = media_type(data)
        is_download = kind in (DOWNLOAD, SVG)
        name = f"{key}{Path(base_name(names[digest]).replace(' (text cells)', '.md')).suffix}"
        response = send_file(BytesIO(data), kind, as_attachment=is_download, download_name=name)
        policy = _PDF_POLICY if kind == PDF else _SCRIPTLESS
        response.headers["Content-Security-Policy"] = policy
        return response

    def visit(self, key: str) -> Reply:
        sent, id = _body(Visit), self._find(key)
        if sent.is_leaving:
            self._presence.leave(sent.tab, id)
        else:
            self._presence.note(sent.tab, id, _name(sent))
        taken, team = self._presence.others(sent.tab), [id, *self._view().teammates(id)]
        return {"other": next((taken[member] for member in team if member in taken), None)}

    def set_fields(self, key: str) -> Reply:
        sent = _body(Fields)
        return self._save(key, sent, lambda book: self._fields(key, sent, book))

    def comment(self, key: str) -> Reply:
        sent = _body(Comment)
        return self._save(key, sent, lambda book: self._remarks(key, sent, book))

    def undo(self, key: str) -> Reply:
        sent = _body(Undo)
        return self._save(key, sent, lambda _: undo(self._marking.students.values(), sent.time))

    def explain(self, error: Exception) -> Reply:
        """A page tries again after a 503, as it does when the server cannot be reached."""
        status = 503 if isinstance(error, GradebookBusy | GraderError) else 422
        if request.method == "POST":
            return {"problem": str(error)}, status
        template = self._environment.get_template("problem.html")
        return template.render(problem=str(error), will_pass=status == 503), status

    def _fields(self, key: str, sent: Fields, book: Gradebook) -> Iterator[AdjustmentEntry]:
        marking, own = self._marking, self._editor(key, sent, book)
        yield from own.set_fields(sent.values, sent.seen)
        if not sent.for_class:
            return
        for field, ruling in sent.values.items():
            if not field.startswith(CONFIRM):
                raise InputError("Only a ruling on a pass can be given to the whole class.")
            for id in self._view().waiting_on(field.removeprefix(CONFIRM)):
                if id != own.student.id:
                    other = StudentEditor(
                        marking.students[id], marking.results[id], marking.assignment
                    )
                    yield from other.set_fields({field: ruling}, {})

    def _remarks(self, key: str, sent: Comment, book: Gradebook) -> Iterator[AdjustmentEntry]:
        """For the others of a group, a comment on a line goes on their own line at fault."""
        marking, editor, who = self._marking, self._editor(key, sent, book), _name(sent)
        id, remark = editor.student.id, editor.new_remark(sent.text, sent.points)
        own = on_line(remark, editor.result.source, sent.place) if sent.place else remark
        if own is None:
            raise InputError(f"The graded file has no {sent.place}.")
        yield from editor.add_remark(own, who, is_for_group=bool(sent.group))
        if not sent.group:
            return
        group = next((it for it in self._view().groups_of(id) if it.key == sent.group), None)
        if group is None:
            raise Conflict("Not saved: a regrade has changed who shares this mistake.")
        for other, fault in group.members.items():
            if other != id:
                student, result = marking.students[other], marking.results[other]
                editor = StudentEditor(student, result, marking.assignment)
                placed = sent.place and fault and on_line(remark, book.result(other).source, fault)
                yield from editor.add_remark(placed or remark, who, is_for_group=True)

    def _save(self, key: str, sent: AuthoredRequest, change: Change) -> Reply:
        """Replies with the page as it now is, and only once the change is on the disk."""
        entries, problem = [], None
        try:
            entries = self._marking.save(change, _name(sent))
        except Conflict as conflict:
            problem = str(conflict)
        self._on_saved()
        with self._marking.reading() as book:
            view, changed = self._view(), dict.fromkeys(entry.student for entry in entries)
            reply = {
                "page": self._student_page(key, book),
                "problem": problem,
                "time": entries[0].time.isoformat() if entries and entries[0].time else None,
                "students": [view.key(id) for id in changed],
            }
        return reply, 409 if problem else 200

    def _editor(self, key: str, sent: Fields | Comment, book: Gradebook) -> StudentEditor:
        id = self._find(key)
        result = book.result(id)
        if sent.work != work_shown(result):
            raise Conflict("Not saved: other work now counts for this student. Here it is.")
        return StudentEditor(self._marking.students[id], result, self._marking.assignment)

    def _student_page(self, key: str, book: Gradebook) -> str:
        view = self._view()
        return self._render("student.html", view, **student_values(self._find(key), view, book))

    def _render(self, name: str, view: ClassView, **values: object) -> str:
        assignment = self._marking.assignment
        return self._environment.get_template(name).render(
            values,
            view=view,
            nonce=g.nonce,
            login=login_name(),
            settings=assignment.settings,
            part_title=assignment.hand_title,
            diagnosis_titles=assignment.diagnosis_titles,
        )

    def _view(self) -> ClassView:
        section, hide = request.args.get("section", ""), request.args.get("hide")
        return ClassView(self._marking, section, hides_names=bool(hide))

    def _find(self, key: str) -> str:
        return self._view().find(key) or abort(404, "These results have no such student.")


def _modules() -> dict[str, str]:
    """The pages' import map. With each module in the page, no key is lost while one is fetched."""
    modules = {}
    for path in Path(__file__).parent.glob("templates/*.js"):
        text = b64encode(path.read_bytes()).decode()
        modules[f"review/{path.name}"] = f"data:text/javascript;base64,{text}"
    return modules


def _body(kind: type[Body]) -> Body:
    try:
        return msgspec.convert(request.get_json(), kind)
    except msgspec.ValidationError as error:
        abort(400, str(error))


def _name(sent: AuthoredRequest) -> str:
    return clean(sent.who.strip()) or login_name()
