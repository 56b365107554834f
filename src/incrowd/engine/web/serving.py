"""`engine serve`"""

import ipaddress
import socket
import ssl
from collections.abc import Callable

import uvicorn

from incrowd.core.errors import SettingsError
from incrowd.core.signals import stopping_on_signal
from incrowd.engine import checks
from incrowd.engine.answering import QueryLimits, QueryService
from incrowd.engine.options import ServeOptions
from incrowd.engine.storage.store import Store
from incrowd.engine.web.app import make_app
from incrowd.engine.web.site import RateLimit, Site
from incrowd.io.formats import as_path

_MOST_CONNECTIONS = 1000


def serve(store: Store, announce: Callable[[str], None], options: ServeOptions) -> None:
    tls_cert, tls_key, tls_client_ca = (
        None if path is None else as_path(path) for path in (options.tls_cert, options.tls_key, options.tls_client_ca)
    )
    if tls_cert is None and (tls_key or tls_client_ca):
        raise SettingsError("`tls_key` and `tls_client_ca` need `tls_cert`.")
    most_epsilon = None if options.max_epsilon is None else checks.epsilon(options.max_epsilon, "max_epsilon")
    service = QueryService(store, QueryLimits(most_epsilon, options.max_cells))
    site = Site(service, RateLimit(options.rate), options.max_body, options.behind_proxy)
    config = uvicorn.Config(
        make_app(site),
        log_config=None,  # Its own would close the handlers that other libraries have set up.
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=options.behind_proxy,
        ws="none",
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=30,
        ssl_certfile=tls_cert,
        ssl_keyfile=tls_key,
        ssl_ca_certs=tls_client_ca,
        ssl_cert_reqs=ssl.CERT_REQUIRED if tls_client_ca else ssl.CERT_NONE,
    )
    try:
        config.load()
    except OSError as error:
        raise SettingsError(f"The TLS files cannot be used: {error.strerror}. Give PEM files that match.") from None
    server = uvicorn.Server(config)
    is_protected = tls_cert is not None or options.behind_proxy
    stoppable = stopping_on_signal(lambda: setattr(server, "should_exit", True))
    with _listener(options.host, options.port, is_protected) as listener, stoppable:
        address, port = listener.getsockname()[:2]
        announce(f"{'https' if tls_cert else 'http'}://{f'[{address}]' if ':' in address else address}:{port}")
        server.run([listener])


def _listener(host: str, port: int, is_protected: bool) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (is_protected or ipaddress.ip_address(address[0]).is_loopback):
            raise SettingsError(
                f"`host={host}` would send tokens over the network in the clear. Give `tls_cert` and `tls_key`, "
                "or `behind_proxy` if a proxy adds TLS."
            )
        listener = socket.create_server(address, family=family, backlog=_MOST_CONNECTIONS)
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"Cannot listen on {host}, port {port}: {error}. Check `host` and `port`.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own.
    return listener
