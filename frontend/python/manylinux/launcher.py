#!python
"""The wheel's `shapesat` command: becomes the program in the package, which it does not import."""

import os
import signal
import sys
from importlib.machinery import PathFinder

package = PathFinder.find_spec("shapesat")
if package is None or not package.submodule_search_locations:
    sys.exit(f"shapesat: error: the package is not installed for {sys.executable}")

# Python ignores these, and the program would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
# The bundled ncurses knows only the folder of terminal descriptions that it was built with.
os.environ.setdefault("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo")
os.execv(f"{package.submodule_search_locations[0]}/shapesat", sys.argv)
