"""Hiding the values of a job's environment, in whatever form it prints them."""

import base64
import html
import json
import re
import shlex
import textwrap
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._base import _redaction
from plugins.module_utils._base._redaction import Redactor

TOKEN = "hf_QmZx81LpVt0aRk7YwE3nBc5Ds"
AWKWARD = "p4\\ss 'w\"rd'/é+<&>\t$?~z"
FORMS = {
    "plain": str,
    "repr": lambda value: repr(value)[1:-1],
    "bytes": lambda value: repr(value.encode())[2:-1],
    "json": lambda value: json.dumps(value)[1:-1],
    "json in json": lambda value: json.dumps(json.dumps(value))[3:-3],
    "json with slashes": lambda value: json.dumps(value)[1:-1].replace("/", "\\/"),
    "url": quote,
    "url field": quote_plus,
    "html": html.escape,
    "shell": lambda value: shlex.quote(value).strip("'"),
    "backslashes": lambda value: re.sub(r"(\W)", r"\\\1", value),
    "base64": lambda value: base64.b64encode(value.encode()).decode(),
    "base64 for urls": lambda value: base64.urlsafe_b64encode(value.encode()).decode(),
    "hex": lambda value: value.encode().hex(),
    "hex dump": lambda value: value.encode().hex(" ").upper(),
    "colours": "\x1b[1;31m".join,
    "wrapped": lambda value: "\n    ".join(re.findall(".{1,5}", value)),
    "wrapped in a box": lambda value: f"{value[:9]} │\n│ {value[9:]}",
    "wrapped by a rank": lambda value: f"{value[:7]}\n[rank0]: {value[7:]}",
    "wrapped base64": lambda value: textwrap.fill(base64.b64encode(value.encode()).decode(), 10),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("value", [TOKEN, AWKWARD])
@pytest.mark.parametrize("name", ["HF_TOKEN", "OTHER"])
def test_a_changed_form_is_hidden_and_the_lines_stay(name, value, form):
    printed = FORMS[form](value)
    tags = "\n".join([f"<{name}>"] * len(printed.split("\n")))
    assert Redactor({name: value})(f"got: {printed}; next") == f"got: {tags}; next"


@given(st.binary(max_size=5), st.binary(max_size=5), st.sampled_from([TOKEN, AWKWARD, "hunter22"]))
def test_base64_is_hidden_at_any_alignment(before, after, value):
    printed = base64.b64encode(before + value.encode() + after).decode()
    left, right = Redactor({"X": value})(printed).split("<X>")
    assert len(left) * 6 < len(before) * 8 + 6
    assert len(right.rstrip("=")) * 6 < len(after) * 8 + 12


@pytest.mark.parametrize(
    ("env", "printed", "shown"),
    [
        ({"HF_TOKEN": TOKEN}, f"{TOKEN[:8]} and ***{TOKEN[-9:]}", "<HF_TOKEN> and ***<HF_TOKEN>"),
        ({"AUTH": f"Bearer {TOKEN}"}, f"bad {TOKEN[3:15]}", "bad <AUTH>"),
        ({"NOTE": "only-for-our-own-eyes"}, "'only-for-our-o...'", "'<NOTE>...'"),
        ({"DB": "postgres://me:s%40fe@db/runs"}, "me, s@fe or s%40fe at db", "me, <DB> or <DB> at db"),
        ({"ARGS": "--lr 1 --api-key sesame1"}, "key sesame1, --lr 1", "key <ARGS>, --lr 1"),
        ({"CONFIG": '{"password": "sesame1"}'}, "sesame1", "<CONFIG>"),
        ({"KEY": "first line\nsecond line"}, "second line, 'first line\\nsecond line'", "<KEY>, '<KEY>'"),
        ({"A": "abcd-1234-x", "B": "1234-x-wxyz"}, "abcd-1234-x-wxyz", "<A>"),
        ({"A_KEY": TOKEN, "B_KEY": f"{TOKEN[:20]}other"}, f"{TOKEN[:20]}other {TOKEN}", "<B_KEY> <A_KEY>"),
        ({"PIN_SECRET": "4711"}, "47\x1b[0m11", "<PIN_SECRET>"),
    ],
)
def test_pieces_and_parts(env, printed, shown):
    assert Redactor(env)(printed) == shown


@pytest.mark.parametrize(
    ("env", "text"),
    [
        ({"LR": "0.00001234", "DEBUG": "1", "MODE": "fast"}, "0.00001234 1 fast MQ== 31"),
        ({"PYTHONPATH": "/usr/local/lib/extra"}, 'File "/usr/local/lib/python3.11/os.py"'),
        ({"MODEL": "meta-llama/Llama-3.1-8B-Instruct"}, "meta-llama/Llama-3.1-70B-Instruct"),
        ({"GOOGLE_CREDENTIALS": "/home/trainer/project/key.json"}, "/home/trainer/project/train.py"),
        ({"DB_PASSWORD": "password123"}, "wrong password"),
        ({"API_KEY": "test"}, "a late start"),
    ],
)
def test_ordinary_output_stays(env, text):
    assert Redactor(env)(text) == text


@given(st.text(min_size=4).filter(lambda text: text.splitlines() == [text.strip()] == [text]), st.text(), st.text())
def test_any_secret_is_hidden_in_any_text(value, before, after):
    assert "<KEY>" in Redactor({"KEY": value})(before + value + after)


def test_the_forms_of_an_environment_are_worked_out_once_and_only_on_use():
    _redaction._finder.cache_clear()
    redactors = [Redactor({"KEY": TOKEN}) for _ in range(100)]
    assert _redaction._finder.cache_info().misses == 0
    assert {redact(TOKEN) for redact in redactors} == {"<KEY>"}
    assert _redaction._finder.cache_info().misses == 1


@pytest.mark.parametrize(
    "text",
    [
        *(
            "serve --api-key {} --port 1",
            "--hf_token={}",
            "--hub_token {}",
            "export WANDB_API_KEY={}",
            "db.password={}",
        ),
        *('MY_KEY="{}"', "password: {}", '{{"api_key": "{}"}}', "os.environ['HF_TOKEN'] = '{}'", "login(token='{}')"),
        *("['--api-key', '{}']", "--use_token --secret {}", "AWS_SECRET_ACCESS_KEY={}", "the token api_key={}"),
    ],
)
def test_a_value_is_hidden_by_its_name(text):
    assert Redactor({})(text.format("sk-0a1b2c")) == text.format("<hidden>")


@pytest.mark.parametrize(
    "text",
    [
        *("--max_tokens 51200", "--max-token 4096", "--tokenizer gpt2", "eos_token='</s>'", "--pad_token [PAD]"),
        *("sorted(key=lambda x: x)", "token = tokenizer(text)", "api_key=args.api_key", "API_KEY=$SECRET_VALUE"),
        *("api_key: Optional[str]", "token=None", "the token budget", "ms/token: 12.55", "time per token: 12.5ms"),
        *("Unexpected token: foobar", "KeyError: 'loss'", "--metric_key loss", "s/token=0.25s"),
    ],
)
def test_what_only_resembles_a_secret_stays(text):
    assert Redactor({})(text) == text
