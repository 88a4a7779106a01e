"""The programs in this folder import one another, as they do when they are run as commands."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent))
