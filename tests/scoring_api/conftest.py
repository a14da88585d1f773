import socket
import threading

import httpx
import pytest
import uvicorn

from tests.support import wait_for
from tracejury.api.dispatch import Dispatch
from tracejury.api.guard import Guard


@pytest.fixture(scope="package")
def served():
    """The API and its guard on a thread, so that they share the tests' loaded model."""
    current = {}

    def workspace():
        return current["context"]

    app = Guard(Dispatch(None, workspace), workspace)
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="error", loop="asyncio"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_for(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", current
        server.should_exit = True
        thread.join()


@pytest.fixture
def url(served, context):
    served[1]["context"] = context
    return served[0]


@pytest.fixture
def api(url):
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        yield client
