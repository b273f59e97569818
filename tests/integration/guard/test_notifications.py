"""Events on their way to chat services. Those are stand-ins, which only the job's proxy leads to."""

import os
from unittest import mock

import pytest
from chat_services import MARKUP, TOKEN, URLS, ChatServices
from support import run_module

from plugins.module_utils._base._guard_settings import GuardSettings
from plugins.module_utils._base._redaction import seal
from plugins.module_utils._guard import _delivery, _events

LINE = "a&b @channel @everyone <!here> <users/all> <https://x.example|click> [click](https://x.example) é"


@pytest.fixture
def chat():
    """The login's own proxy leads nowhere."""
    with mock.patch.dict(os.environ, http_proxy="http://127.0.0.1:9", no_proxy=""), ChatServices() as services:
        yield services


@pytest.fixture
def job(night, chat):
    return night().start_script("echo ready; exec sleep 600", {"env": seal({"HTTP_PROXY": chat.proxy})})


def order(job, service):
    return _events.orders(job.run, GuardSettings(notify_url=URLS[service]), "crashed", LINE)[0]


def test_each_service_gets_its_shape_and_a_logs_line_stays_text(job, chat):
    for service in URLS:
        _delivery.deliver(order(job, service))

    assert chat.messages.keys() == URLS.keys()
    for text in chat.messages.values():
        assert text.startswith("train on h crashed: a&") and text.endswith(" é") and "everyone" in text
        assert not MARKUP.search(text)


def test_a_refusal_is_quoted_without_the_urls_secret_and_retry_after_is_honoured(job, chat, monkeypatch):
    chat.refusals.append((404, {}, f'{{"message": "Unknown Webhook {TOKEN}"}}'))
    refused = run_module("job_guard", **job.naming, guard=job.settings(guard_notify_url=URLS["discord"]), test=True)
    assert refused["msg"] == 'guard_notify_url failed: HTTP 404: {"message": "Unknown Webhook ..."}'

    pauses = []
    monkeypatch.setattr(_delivery, "time", mock.Mock(sleep=pauses.append))
    chat.refusals += [(429, {"Retry-After": "77"}, ""), (500, {}, "")]
    _delivery.persist(order(job, "discord"))
    assert (pauses, list(chat.messages)) == ([77, 10], ["discord"])
