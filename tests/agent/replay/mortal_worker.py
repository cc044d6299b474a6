"""Stands in for a worker's job. It is a module of its own, so that a new process imports little."""

import os


def replay_or_die(settings, source, out, asr):
    if source.id == "301":
        os._exit(1)
    return source.id
