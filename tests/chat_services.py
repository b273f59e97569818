"""Stand-ins for chat services, as one proxy on loopback. Each enforces the shape that its service documents."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

TOKEN = "T0P5ECRETH00K"
URLS = {
    "slack": f"http://hooks.slack.com/services/T1/B1/{TOKEN}",
    "mattermost": f"http://chat.example/hooks/{TOKEN}",
    "discord": f"http://discord.com/api/webhooks/1/{TOKEN}",
    "google": f"http://chat.googleapis.com/v1/spaces/A/messages?key=k&token={TOKEN}",
    "teams": f"http://prod-1.westus.logic.azure.com/workflows/1/triggers/manual/paths/invoke?sig={TOKEN}",
    "ntfy": f"http://ntfy.sh/{TOKEN}",
}
MARKUP = re.compile(r"\B@(channel|everyone|here|all)\b|<[!@#]|<users/|<\S+\|.*>|\]\(")


def shown(service, body):
    """What the reader sees. Raises where the service refuses, or shows nothing."""
    if service == "ntfy":
        return body.decode()
    fields = json.loads(body)
    if service == "discord":
        assert 0 < len(fields["content"]) <= 2000
        return fields["content"]
    if service == "teams":
        [attachment] = fields["attachments"]
        assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
        assert (fields["type"], attachment["content"]["type"]) == ("message", "AdaptiveCard")
        return "".join(run["text"] for block in attachment["content"]["body"] for run in block["inlines"])
    assert service != "google" or set(fields) <= {"text", "cardsV2", "thread"}
    assert service != "slack" or not re.search(r"[<>]|&(?!amp;|lt;|gt;)", fields["text"])
    return fields["text"]


class ChatServices(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.proxy = f"http://127.0.0.1:{self.server_port}"
        self.messages = {}
        self.refusals = []
        """For the next posts: a status, headers and a body."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        [service] = [name for name, url in URLS.items() if urlsplit(url) == urlsplit(self.path)]
        status, headers, answer = self.server.refusals.pop(0) if self.server.refusals else (200, {}, "")
        try:
            if status == 200:
                self.server.messages[service] = shown(service, body)
        except (AssertionError, KeyError, ValueError) as error:
            status, answer = 400, repr(error)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *_):
        pass
