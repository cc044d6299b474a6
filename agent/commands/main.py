"""The `harken` command. Results go to standard output, progress and errors to standard error."""

import errno
import logging
import os
import sys
from collections.abc import Sequence

from agent.api import Harken
from agent.commands.parser import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    logger = logging.getLogger("harken")
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
        logger.propagate = False
    try:
        overrides = dict(getattr(arguments, "overrides", []))
        return arguments.run(Harken(getattr(arguments, "config", None), overrides), arguments) or 0
    except KeyboardInterrupt:
        print("harken: interrupted; run the same command again to go on", file=sys.stderr)
        return 130
    except BrokenPipeError:  # As when the output goes to `head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except ImportError as error:
        print(f"harken: a library does not load ({error}); run `harken doctor`", file=sys.stderr)
    except ValueError as error:
        print(f"harken: {error}", file=sys.stderr)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}; check the path" if error.filename else error
        if error.errno == errno.ENOSPC:
            cause = "the disk is full; make room and run the command again"
        print(f"harken: {cause}", file=sys.stderr)
    return 1
