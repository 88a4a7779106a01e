"""`python -m garray`."""

import sys

from garray._command import main

sys.exit(main())
