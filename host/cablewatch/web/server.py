"""Serves the dashboard from a thread, beside the monitor."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import uvicorn

from cablewatch.core.errors import InputError, OutputError
from cablewatch.monitor.board import Board
from cablewatch.web.guard import Guard, is_loopback
from cablewatch.web.pages import Pages

_SHORTEST_TOKEN = 16
_MAKE_ONE = 'python -c "import secrets; print(secrets.token_urlsafe())" makes one'


class Dashboard:
    """Holds its port from the start. Port 0 takes any that is free."""

    def __init__(self, host: str, port: int) -> None:
        self._token = os.environ.get("CABLEWATCH_TOKEN", "").strip() or None
        if not self._token and not is_loopback(host):
            raise InputError(f"serving on {host} needs a token in CABLEWATCH_TOKEN: {_MAKE_ONE}")
        if self._token and len(self._token) < _SHORTEST_TOKEN:
            raise InputError(f"CABLEWATCH_TOKEN needs {_SHORTEST_TOKEN} characters: {_MAKE_ONE}")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            why = (error.strerror or str(error)).partition(" (")[0]
            raise OutputError(f"cannot serve on {host}, port {port}: {why}") from error
        name = f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{self._socket.getsockname()[1]}/"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    @contextmanager
    def serving(self, board: Board) -> Iterator[None]:
        config = uvicorn.Config(
            Guard(Pages(board, self._token).app, self._token),
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            limit_concurrency=200,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[self._socket]], name="dashboard")
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()
