"""A job that writes down how it was started, in ~/seen/<its run>.json, and then answers on port 8000."""

import http.server
import json
import os
from pathlib import Path

seen = Path.home() / "seen" / f"{os.environ['DFLASH_RUN']}.json"
seen.parent.mkdir(exist_ok=True)
seen.write_text(json.dumps({"cwd": os.getcwd(), "env": dict(os.environ)}))
http.server.HTTPServer(("127.0.0.1", 8000), http.server.SimpleHTTPRequestHandler).serve_forever()
