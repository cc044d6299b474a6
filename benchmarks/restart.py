"""Kills a server with stand-in models at random moments of typed interviews, and counts those that lost anything."""

import argparse
import asyncio
import json
import sys
import tempfile
import traceback
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from agent.settings.schema import load_settings
from tests.agent.live.kills import survive_kills

KILLS_EACH = 5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="(default: %(default)s)")
    interviews, protocol, failed = parser.parse_args().kills // KILLS_EACH, load_settings().load_protocol(), []
    for seed in range(interviews):
        with tempfile.TemporaryDirectory() as out:
            try:
                asyncio.run(survive_kills(Path(out), protocol, KILLS_EACH, seed))
            except (AssertionError, TimeoutError):
                traceback.print_exc()
                failed.append(seed)
    print(json.dumps({"interviews": interviews, "random_kills": interviews * KILLS_EACH, "failed_seeds": failed}))
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
