import sys

from agent.commands.main import main

if __name__ == "__main__":
    sys.exit(main())
