"""A connection that fails when it is told to."""

import asyncio
import contextlib

from agent.live.workers import cancel


class Relay:
    """Stands between the page and the lab. It can lose what goes `up` or `down` without a word, or be `off`."""

    def __init__(self, lab):
        self.faults, self._port, self._tasks = set(), int(lab.address.split(":")[2].strip("/")), set()

    async def open(self):
        self._server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.address = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/"

    async def close(self):
        self._server.close()
        await cancel(*self._tasks)

    async def _connect(self, page_reader, page_writer):
        self._tasks.add(asyncio.current_task())
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        await asyncio.gather(self._pass(page_reader, writer, "up"), self._pass(reader, page_writer, "down"))

    async def _pass(self, reader, writer, way):
        dead = False
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while "off" not in self.faults and (data := await reader.read(2**16)):
                if not (dead := dead or way in self.faults):
                    writer.write(data)


@contextlib.contextmanager
def relayed(lab):
    relay = Relay(lab)
    lab.run(relay.open())
    try:
        yield relay
    finally:
        lab.run(relay.close())
