"""Runs a job in a process that sends itself SIGKILL, shortly after a chosen SQL statement."""

import multiprocessing
import os
import random
import shutil
import signal
import sqlite3
import threading
from contextlib import closing
from itertools import count

import sqlite_utils  # noqa: F401  Loaded once, before the forks.

from tests.support import chat, jsonl, run, source
from tracejury.domain.users import User
from tracejury.workflows import backups
from tracejury.workflows.datasets import deleting
from tracejury.workflows.imports import importing
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.review import labeling, queue

IMPORTED = 300
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload([__name__])


def import_traces(context, confirm):
    importing._BATCH_TRACES = 50
    traces = (
        chat(f"n{n}", f"Ask {n}", "Said", **{"conversation_id": f"c{n}"} if n % 3 else {})
        for n in range(IMPORTED)
    )
    importing.import_traces(context, "new", [source(jsonl(*traces))])


def score(context, confirm):
    run(context)


def label(context, confirm):
    while claims := queue.claim(context, "d", count=3):
        for claim in claims:
            confirm(labeling.label(context, claim.subject, "present", note="Seen"))


def only_open(context, confirm):
    pass


def delete(context, confirm):
    deleting.delete(context, "d")


def back_up_and_restore(context, confirm):
    backups.back_up(context)
    backups.restore(context.folder, context.user, context.folder.parent / "other.sqlite3")


def killed_copies(folder, job, times):
    """Copies of a closed workspace, each killed at a seeded point of the job, with what it had confirmed."""
    dice, statements = random.Random(job.__name__), _PROCESSES.Value("q", 0, lock=False)
    assert _in_process(shutil.copytree(folder, folder.with_name("whole")), job, 0, 0, statements) == 0
    total, killed = statements.value, 0
    for number in range(times):
        copy = shutil.copytree(folder, folder.with_name(f"killed{number}"))
        at = 1 + int(total * (number + dice.random()) / times)
        status = _in_process(copy, job, at, dice.choice([0, dice.uniform(0, 0.003)]), statements)
        assert status in (0, -signal.SIGKILL)
        killed += status != 0
        yield copy, copy.with_suffix(".confirmed").read_text().split()
    assert killed >= times / 2


def _in_process(*arguments):
    process = _PROCESSES.Process(target=_work, args=arguments)
    process.start()
    process.join(120)
    process.kill()
    return process.exitcode


def _work(folder, job, fatal, delay, statements):
    """The delay lets a kill land inside a statement or a commit as well."""
    numbers, connect = count(1), sqlite3.connect

    def note(_sql):
        statements.value = number = next(numbers)
        if number == fatal and delay:
            threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL)).start()
        elif number == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(note)
        return connection

    sqlite3.connect = traced
    with (
        folder.with_suffix(".confirmed").open("w") as file,
        closing(open_workspace(folder, User("ana"))) as context,
    ):
        job(context, lambda text: print(text, file=file, flush=True))
