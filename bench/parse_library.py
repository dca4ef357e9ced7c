"""A program to record: it parses Python's own library, and searches and encodes the trees.

parse_library.py SECONDS
"""

import ast
import itertools
import json
import re
import sys
import time
from pathlib import Path

end = time.monotonic() + float(sys.argv[1])
for path in itertools.cycle(sorted(Path(ast.__file__).parent.glob("*.py"))):
    tree = ast.dump(ast.parse(path.read_bytes()))
    json.loads(json.dumps(re.findall(r"\w+", tree)))
    if time.monotonic() > end:
        break
