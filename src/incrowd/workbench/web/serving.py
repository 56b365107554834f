"""`incrowd workbench`: from a folder to a server on loopback."""

import asyncio
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from incrowd.core.errors import IncrowdError, OutputError, SettingsError
from incrowd.core.signals import stopping_on_signal
from incrowd.io.locking import take_lock
from incrowd.workbench import purposes
from incrowd.workbench.bench import Bench
from incrowd.workbench.folder import Folder
from incrowd.workbench.web import actions, column_editor, downloads, opening, pages, replies
from incrowd.workbench.web.guard import Guard


def serve(path: Path, port: int, announce: Callable[[str], None], *, opens_browser: bool) -> None:
    with _opened(path) as bench, _listener(port) as listener:
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        server, link = server_of(bench, token, port), f"http://127.0.0.1:{port}/{token}/"
        with stopping_on_signal(lambda: setattr(server, "should_exit", True)), _shown(link, bench, opens_browser):
            announce(link)
            asyncio.run(run(server, listener, bench))


def server_of(bench: Bench, token: str, port: int) -> uvicorn.Server:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.bench, app.state.root = bench, f"/{token}"
    for module in (opening, pages, column_editor, downloads, actions):
        app.include_router(module.router, prefix=app.state.root)
    app.mount(f"{app.state.root}/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HTTPException, IncrowdError, OSError, Exception):
        app.add_exception_handler(kind, replies.refusal)
    config = uvicorn.Config(
        Guard(app, token, port),
        log_config=None,
        log_level="critical",  # A traceback may quote a cell.
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)


async def run(server: uvicorn.Server, listener: socket.socket, bench: Bench) -> None:
    try:
        await bench.looking.warm_up()
        threading.Thread(target=purposes.load_usual_methods, daemon=True).start()
        await server.serve([listener])
    finally:
        await bench.close()


@contextmanager
def _opened(path: Path) -> Iterator[Bench]:
    """Two servers would overwrite each other's projects, and their totals of epsilon."""
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for too long a name.
        raise SettingsError(f"{path} is no folder. Name the folder that holds your data, or make it first.")
    try:
        bench = Bench(Folder(path))
        lock = bench.projects.path(".lock").open("w")
    except OSError as error:
        raise OutputError(f"The projects cannot be kept in {path}: {error.strerror}. Choose another folder.") from None
    with lock:
        if take_lock(lock.fileno(), wait=False) is False:
            raise SettingsError(f"A workbench is running in {path} already. Use its link, or stop it first.")
        bench.projects.remove_scratch()
        yield bench


def _listener(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on port {port}: {error.strerror}. Change `port`, or leave it out."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _shown(link: str, bench: Bench, opens_browser: bool) -> Iterator[None]:
    """Through a private file, since all users of a machine can see the words that a browser was started with."""
    page = bench.projects.path("open.html")
    if opens_browser:
        page.write_text(f'<meta http-equiv="refresh" content="0;url={link}"><a href="{link}">Open the workbench</a>')
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
    try:
        yield
    finally:
        page.unlink(missing_ok=True)
