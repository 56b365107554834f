"""The pages. They have no scripts, and their templates escape all text.

A session opens only pages, and ends with its token. A form must come from the same origin, and one that changes consent
or data needs the session's own seal.
"""

import math
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from incrowd.core.errors import SettingsError
from incrowd.engine import checks, notices, overview, people, removal, sessions, spellings, tokens
from incrowd.engine.overview import HEADS
from incrowd.engine.refusals import StorageError
from incrowd.engine.tokens import STEWARD, SUBJECT
from incrowd.engine.web import replies
from incrowd.engine.web.api import Page
from incrowd.engine.web.guard import ANYONE, Guarded, open_to
from incrowd.engine.web.site import COOKIE, caller_of, site_of

_HOMES = {STEWARD: "/steward", SUBJECT: "/me"}
_USES_SHOWN = 20

router = APIRouter(route_class=Guarded, include_in_schema=False)


@router.get("/")
@open_to(*_HOMES, is_page=True)
def home(request: Request) -> Response:
    return RedirectResponse(_HOMES[caller_of(request).role], 303)


@router.get("/sign-in")
@open_to(ANYONE, is_page=True)
def sign_in_form() -> Response:
    return replies.page("sign-in.html")


@router.post("/sign-in")
@open_to(ANYONE, is_page=True, undone="Signing in did not work")
def sign_in(request: Request) -> Response:
    site = site_of(request)
    caller = tokens.bearer(site.store, request.state.form.get("token", "").strip())
    if caller is None:
        return replies.page(
            "sign-in.html", 403, problem="That token is unknown, expired or revoked. Ask for a new one."
        )
    if caller.role not in _HOMES:
        return replies.page("sign-in.html", 403, problem="Analysts have no page. Use the Python client.")
    sessions.end(site.store, request.cookies.get(COOKIE, ""))  # Or nobody could sign out of the one that is replaced.
    reply, secret = RedirectResponse(_HOMES[caller.role], 303), sessions.begin(site.store, caller)
    is_secure = site.is_behind_proxy or request.scope["scheme"] == "https"
    reply.set_cookie(COOKIE, secret, sessions.LENGTH.seconds, secure=is_secure, httponly=True, samesite="strict")
    return reply


@router.post("/sign-out")
@open_to(ANYONE, is_page=True, undone="You were not signed out")
def sign_out(request: Request) -> Response:
    """It needs no seal, so that it works from a page of an earlier session too."""
    sessions.end(site_of(request).store, request.cookies.get(COOKIE, ""))
    reply = replies.page("sign-in.html", heading="You are signed out")
    reply.delete_cookie(COOKIE)
    return reply


@router.get("/steward")
@open_to(STEWARD, is_page=True)
def steward(request: Request, page: Page = 1) -> Response:
    store = site_of(request).store
    recent, datasets = notices.recent(store, page, _USES_SHOWN), overview.standings(store).datasets
    return _paged(request, "steward.html", page, recent.total_uses, datasets=datasets, uses=recent.uses, heads=HEADS)


@router.get("/me")
@open_to(SUBJECT, is_page=True)
def subject(request: Request, page: Page = 1) -> Response:
    notice = _notice(request, page)
    if notice.erasure:
        is_overwritten = removal.is_overwritten(site_of(request).store, notice.erasure)
        return _page(request, "receipt.html", notice=notice, is_overwritten=is_overwritten)
    return _paged(request, "subject.html", page, notice.total_uses, notice=notice)


@router.post("/me/consent")
@open_to(SUBJECT, is_page=True, undone="Nothing was changed")
def consent(request: Request) -> Response:
    """Withdrawing takes one press. Allowing also takes a tick, which no stray press can give."""
    store, caller, form = site_of(request).store, caller_of(request), request.state.form
    if form.get("allows") not in ("yes", "no"):
        raise SettingsError("Choose to allow or to withdraw.")
    purpose, allows = checks.purpose(form.get("purpose", ""), may_be_every=True), form["allows"] == "yes"
    if allows and not (notice := _notice(request)).erasure:
        refused = [each for each, is_allowed in notice.consents.items() if not is_allowed]
        tick = store.digest("allow", purpose, refused)  # It is void after a withdrawal that the person was not shown.
        if form.get("sure") != tick:
            return _page(request, "allowing.html", notice=notice, purpose=purpose, refused=refused, tick=tick)
    people.decide(store, SUBJECT, caller.cohort, [caller.holder], purpose, allows)
    return RedirectResponse("/me/consent", 303)


@router.get("/me/consent")
@open_to(SUBJECT, is_page=True)
def last_decision(request: Request) -> Response:
    """It is read from the store, so it cannot tell of a change that was not made."""
    caller = caller_of(request)
    with site_of(request).store.reading() as connection:
        decisions = people.history(connection, caller.cohort, caller.holder)
    if not decisions:
        return RedirectResponse("/me", 303)
    return _page(request, "decided.html", notice=_notice(request), decision=decisions[-1])


@router.post("/me/erasure")
@open_to(SUBJECT, is_page=True, undone="Nothing was erased")
def erasure(request: Request) -> Response:
    if request.state.form.get("sure") != "yes":
        raise SettingsError("Tick the box to confirm that you want it erased.")
    caller = caller_of(request)
    try:
        removal.erase(site_of(request).store, SUBJECT, caller.cohort, caller.holder)
    except StorageError as error:
        if not _notice(request).erasure:
            raise
        replies.report(error)  # Only the overwriting failed, which the receipt says.
    return RedirectResponse("/me", 303)


def _notice(request: Request, page: int = 1) -> notices.Notice:
    caller = caller_of(request)
    return notices.notice(site_of(request).store, caller.cohort, caller.holder, page, _USES_SHOWN)


def _page(request: Request, template: str, **values: Any) -> Response:
    site = site_of(request)
    typed = spellings.every(site.store)
    return replies.page(template, seal=site.form_seal(request), spelt=lambda each: typed.get(each, each), **values)


def _paged(request: Request, template: str, page: int, total: int, **values: Any) -> Response:
    pages = max(1, math.ceil(total / _USES_SHOWN))
    if page > pages:
        return RedirectResponse(f"?page={pages}#uses", 303)
    return _page(request, template, page=page, pages=pages, **values)
