"""Every Python process with this folder on its path notes what it looks up, connects to or starts."""

import os
import sys


def _note(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        is_internet = isinstance(arguments[1], tuple)
        what = f"reaches {arguments[1][0]}" if is_internet else ""
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        what = f"reaches {arguments[0]}"
    else:
        what = f"runs {arguments[0]}" if event == "cpython.run_module" else ""
    if what:
        os.write(_NOTES, f"{what}\n".encode())


_NOTES = os.open(os.environ["WATCH_NOTES"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
sys.addaudithook(_note)
