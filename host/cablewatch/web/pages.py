"""The dashboard's routes. Each request runs on a worker thread, with a connection of its own."""

import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode

import anyio
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from cablewatch.core.errors import CablewatchError, InputError
from cablewatch.history import alarms, counters, database, events, export, review, traces
from cablewatch.history.database import Db
from cablewatch.monitor.board import Board
from cablewatch.web import charts, figures, guard, report, trends
from cablewatch.web.rendering import STATIC, render, signals_of

type Fields = Mapping[str, str]
"""A request's path, query and form together."""
type _View = Callable[[Db, Fields], Response]
_PAGE, _RECENT = 50, 8
_MAX_FORM_BYTES = 32_768
_THREADS = 2  # however many browsers ask, the monitor's own threads keep their turn
_MONTH_S = 30 * counters.DAY_S
_BACK = {"overview": "/", "alarms": "/alarms"}


class Pages:
    def __init__(self, board: Board, token: str | None) -> None:
        self._board, self._token = board, token
        self._limiter = anyio.CapacityLimiter(_THREADS)
        reading: dict[str, _View] = {
            "/": self._overview,
            "/status": lambda db, _: self._page(db, "base.html"),
            "/events": self._events,
            "/events/{event}": self._event,
            "/events/{event}/report": self._report,
            "/events/{event}/waveform": self._download,
            "/trends": self._trends,
            "/alarms": self._alarms,
        }
        changing: dict[str, _View] = {
            "/events/{event}/acknowledge": self._acknowledge_event,
            "/events/{event}/correct": self._correct,
            "/alarms/{alarm}/acknowledge": self._acknowledge_alarm,
        }
        self.app = Starlette(
            routes=[
                *(Route(path, self._endpoint(view)) for path, view in reading.items()),
                *(Route(path, self._endpoint(v), methods=["POST"]) for path, v in changing.items()),
                Route("/login", self._login, methods=["POST"]),
                Mount("/static", StaticFiles(directory=STATIC)),
            ]
        )

    def _endpoint(self, view: _View) -> Callable[[Request], Awaitable[Response]]:
        def answer(fields: Fields) -> Response:
            assert self._board.history
            try:
                with database.opened(self._board.history) as db:
                    return view(db, fields)
            except CablewatchError as error:
                status = 400 if isinstance(error, InputError) else 503
                return HTMLResponse(render("error.html", text=str(error)), status)

        async def endpoint(request: Request) -> Response:
            fields = {**request.query_params, **await _form(request), **request.path_params}
            return await anyio.to_thread.run_sync(answer, fields, limiter=self._limiter)

        return endpoint

    async def _login(self, request: Request) -> Response:
        offered = (await _form(request)).get("token", "").strip()
        if self._token and not guard.matches(offered, self._token):
            return HTMLResponse(render("login.html", wrong=True), 401)
        response = RedirectResponse("/", 303)
        secure = request.url.scheme == "https"
        value = guard.pass_for(self._token or "")
        response.set_cookie(
            guard.COOKIE, value, 12 * _MONTH_S, secure=secure, httponly=True, samesite="strict"
        )
        return response

    def _page(self, db: Db, template: str, **context: Any) -> Response:
        board = self._board
        common = {
            "board": board,
            "open_alarms": [*board.unstored, *alarms.open_alarms(db)],
            "blind": [w.name for w in board.watches if w.meter.stale and not w.meter.ended],
            "watching": any(watch.live and not watch.meter.ended for watch in board.watches),
            "trial": database.is_trial(db),
            "several": len(events.choices(db)["source"]) > 1,
            "now_s": time.time(),
        }
        return HTMLResponse(render(template, **common, **context))

    def _overview(self, db: Db, _: Fields) -> Response:
        readings = [(watch, watch.meter.reading) for watch in self._board.watches]
        return self._page(
            db,
            "overview.html",
            sources=[(w, r and w.meter.levels(r), r and charts.of_reading(r)) for w, r in readings],
            current={watch.name for watch in self._board.watches if not watch.meter.stale},
            notices=list(self._board.notices.copy())[::-1],
            counters=counters.counters(db, time.time()),
            states=events.states(db),
            recent=events.latest(db, _RECENT),
        )

    def _events(self, db: Db, fields: Fields) -> Response:
        show = fields.get("show")
        wanted = events.filter_from(
            fields.get("since"),
            fields.get("until"),
            defect=_optional(fields, "defect"),
            **{name: fields.get(name) for name in events.FACETS},
            **{name: show == name for name in ("alarms", "unacknowledged", "corrected")},
        )
        found = list(events.search(db, wanted, _PAGE + 1, _optional(fields, "after")))
        older = found[_PAGE:] and urlencode({**fields, "after": found[_PAGE - 1].id})
        context = {"found": found[:_PAGE], "older": older, "choices": events.choices(db)}
        return self._page(db, "events.html", fields=fields, **context)

    def _event(self, db: Db, fields: Fields) -> Response:
        event = events.event(db, _number(fields, "event"))
        place = event.counted.place
        return self._page(
            db,
            "event.html",
            event=event,
            signals=signals_of(db, event, _optional(fields, "finding")),
            pattern=figures.pattern(counters.strikes(db, place.id, 0), event.id),
            week=counters.count_since(db, place.id, time.time() - 7 * counters.DAY_S),
            labels_of=review.labels_of,
        )

    def _report(self, db: Db, fields: Fields) -> Response:
        event = events.event(db, _number(fields, "event"))
        return _attachment(f"event-{event.id}.html", report.on_events(db, [event]).encode())

    def _download(self, db: Db, fields: Fields) -> Response:
        event, entry = _finding(db, fields)
        if not (trace := traces.load(db, entry.waveform)):
            raise InputError(f"event {event.id} has no waveform")
        format_ = "csv" if fields.get("format") == "csv" else "cff"
        return _attachment(*export.files_of(event, entry, trace, format_).popitem())

    def _trends(self, db: Db, fields: Fields) -> Response:
        return self._page(db, "trends.html", **trends.context(db, fields.get("span")))

    def _alarms(self, db: Db, fields: Fields) -> Response:
        closed = alarms.closed_alarms(db, _PAGE + 1, _optional(fields, "before"))
        older = closed[_PAGE:] and closed[_PAGE - 1].id
        return self._page(db, "alarms.html", closed=closed[:_PAGE], older=older)

    def _acknowledge_event(self, db: Db, fields: Fields) -> Response:
        number = _number(fields, "event")
        review.acknowledge_events(db, [number], fields.get("note", ""))
        return RedirectResponse(f"/events/{number}", 303)

    def _correct(self, db: Db, fields: Fields) -> Response:
        event, entry = _finding(db, fields)
        review.correct(db, event, entry, fields.get("label", ""))
        return RedirectResponse(f"/events/{event.id}", 303)

    def _acknowledge_alarm(self, db: Db, fields: Fields) -> Response:
        review.acknowledge_alarm(db, _number(fields, "alarm"))
        return RedirectResponse(_BACK.get(fields.get("back", ""), "/"), 303)


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async for piece in request.stream():
        if len(body := body + piece) > _MAX_FORM_BYTES:
            raise HTTPException(413)
    return dict(parse_qsl(body.decode(errors="replace")))


def _number(fields: Fields, name: str) -> int:
    text = fields.get(name, "")
    if not (text.isdecimal() and len(text) < 19):
        raise InputError(f"there is no {name} {text[:40]!r}")
    return int(text)


def _optional(fields: Fields, name: str) -> int | None:
    return _number(fields, name) if fields.get(name) else None


def _finding(db: Db, fields: Fields) -> tuple[events.Event, events.Entry]:
    event = events.event(db, _number(fields, "event"))
    wanted = _optional(fields, "finding") or event.lead.id
    if not (entry := next((one for one in event.entries if one.id == wanted), None)):
        raise InputError(f"event {event.id} has no finding {wanted}")
    return event, entry


def _attachment(name: str, content: bytes) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, 200, headers, "application/octet-stream")
