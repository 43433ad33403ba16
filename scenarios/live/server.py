"""Serves a player's page on this machine alone, from a thread of its own."""

import asyncio
import socket
from concurrent.futures import Future
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any, Self
from weakref import WeakSet

from bokeh.application import Application
from bokeh.application.handlers import FunctionHandler
from bokeh.resources import Resources
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets
from tornado.web import ErrorHandler, RequestHandler

from scenarios.command import UsageError
from scenarios.live import exports
from scenarios.live.page import Page
from scenarios.live.player import Player
from streams import GraphError

LOOPBACK = "127.0.0.1"


class Site(BokehTornado):
    """Answers only requests that are addressed to its own `hosts`, and come from its own page."""

    def __init__(self, player: Player, port: int) -> None:
        self.hosts = [f"{name}:{port}" for name in (LOOPBACK, "localhost")]
        super().__init__(
            {"/": Application(FunctionHandler(lambda document: Page(document, player)))},
            extra_websocket_origins=self.hosts,
            extra_patterns=[(r"/save/(\w+\.\w+)", Download, {"player": player})],
        )

    def find_handler(self, request: Any, **keywords: Any) -> Any:
        own = f"http://{request.host}"
        if request.host not in self.hosts or request.headers.get("Origin", own) != own:
            return self.get_handler_delegate(request, ErrorHandler, {"status_code": 403})
        return super().find_handler(request, **keywords)

    def resources(self, absolute_url: Any = None) -> Resources:
        """Bokeh's scripts come from this server, whatever the environment asks for."""
        return Resources(mode="server", root_url="/", components=["bokeh", "bokeh-widgets"])


class Download(RequestHandler):
    """Sends the state, the log, the figure or the program."""

    def initialize(self, player: Player) -> None:
        self._player = player

    async def get(self, name: str) -> None:
        makers = {
            "state.npz": self._state,
            "log.csv": lambda: exports.log(self._player.frame),
            "figure.png": lambda: exports.figure(self._player.frame),
            "program.py": self._program,
        }
        if name not in makers:
            return self.send_error(404)
        try:
            self.write(await asyncio.to_thread(makers[name]))
        except (GraphError, UsageError, OSError):  # the player has put the reason on the page
            return self.set_status(409)
        self.set_header("Content-Type", "application/octet-stream")
        self.set_header("Content-Disposition", f'attachment; filename="{name}"')

    def _state(self) -> bytes:
        with TemporaryDirectory() as folder:
            self._player.save(path := Path(folder, "state.npz")).result()
            return path.read_bytes()

    def _program(self) -> bytes:
        self._player.pause().result()  # so that the screen stays at the step that is copied
        return exports.program(self._player, self._player.frame).encode()


class Connections(HTTPServer):
    """A server that hangs up as it stops. Bokeh would leave each tab's websocket open."""

    def initialize(self, *arguments: Any, **keywords: Any) -> None:
        super().initialize(*arguments, **keywords)
        self._streams = WeakSet[Any]()

    def handle_stream(self, stream: Any, address: Any) -> None:
        self._streams.add(stream)
        super().handle_stream(stream, address)

    def stop(self) -> None:
        super().stop()
        for stream in [*self._streams]:
            stream.close()


class View:
    """A page that is being served at `address`, and the `player` behind it."""

    def __init__(self, player: Player, port: int) -> None:
        try:
            sockets = bind_sockets(port, LOOPBACK, socket.AF_INET)
        except OSError as error:
            player.close()
            raise UsageError(f"cannot listen on port {port}: {error.strerror}") from None
        port = sockets[0].getsockname()[1]
        self.player, self.address = player, f"http://{LOOPBACK}:{port}/"
        self._closing, site = Future[None](), Site(player, port)
        self._thread = Thread(target=asyncio.run, args=(self._serve(site, sockets),), daemon=True)
        self._thread.start()
        player.play()

    async def _serve(self, site: Site, sockets: list[socket.socket]) -> None:
        http = Connections(site)
        http.add_sockets(sockets)
        server = BaseServer(IOLoop.current(), site, http)
        server.start()
        await asyncio.wrap_future(self._closing)
        server.stop()

    def close(self) -> None:
        """Stops the server and the loop."""
        if not self._closing.done():
            self.player.close()
            self._closing.set_result(None)
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<The live page at {self.address}>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe src="{self.address}" title="The live page" allow="clipboard-write" '
            'style="width: 100%; height: 760px; border: 0"></iframe>'
        )
