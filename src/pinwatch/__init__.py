"""The pinwatch command and its demo.

The wheel keeps its copy of the worker's packages in `_bundled`, so that it shares no file with the
pinwatch-worker distribution, and either can be installed or removed. The command always uses that copy. All
other code finds it last, through `pinwatch_bundled.pth`, and so prefers a pinwatch-worker that is installed.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("_bundled")))
