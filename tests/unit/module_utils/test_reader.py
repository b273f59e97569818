"""Finding metrics and the step with no regex, in logs with the shapes of real trainers' and made-up values."""

import json
import struct
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._base._redaction import Redactor
from plugins.module_utils._base._regexes import compiled
from plugins.module_utils._log import _clock, _kinds, _metrics, _reader, _search
from plugins.module_utils._log._reader import MOST_NAMES, Reader


def bar(count, total, rate="4.38it/s", label="", fields=""):
    return f"\r{label}{100 * count // total:3}%|██▌ | {count}/{total} [00:02<00:09,  {rate}{fields}]"


def trainer(step, loss):
    return f"{bar(step, 5000)}\n{{'loss': '{loss}', 'grad_norm': '1.2', 'learning_rate': '4e-05', 'epoch': '0.01'}}\n"


def evaluation(total=600):
    return "".join(bar(count, total, "90.00it/s") + "\x1b[A" for count in (0, total // 2, total)) + "\n"


def lightning(epoch, count, total=100):
    return bar(count, total, label=f"Epoch {epoch}: ", fields=", v_num=0, train_loss=0.25")


def keras(count, more=""):
    return f"\b\b\r\x1b[1m{count:3}/100\x1b[0m ━━━━ \x1b[1m3s\x1b[0m 40ms/step - accuracy: 0.5 - loss: 1.2{more}"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "log").write_text(text)
        reader = Reader(str(tmp_path / "log"), **options)
        list(reader.read())
        return reader

    return read


@pytest.mark.parametrize(
    ("line", "step", "metrics"),
    [
        ("step=5 loss=1.2 tok/s=1,501,200 lr=3e-4", 5, {"loss": 1.2, "tok/s": 1501200, "lr": 3e-4}),
        ("step 2, Avg. Acc 3, out of memory. Tried to allocate 20.00 GiB", 2, {"Avg. Acc": 3}),
        ("iter 20: loss 3.1, time 12.5ms, mfu 41.2%", 20, {"loss": 3.1, "time": 0.0125, "mfu": 41.2}),
        ("step 250: train loss 2.1, val loss 2.3", 250, {"train loss": 2.1, "val loss": 2.3}),
        ('{"global_step": 7, "train/loss": 0.5, "ok": true, "top5": 0.9}', 7, {"train/loss": 0.5, "top5": 0.9}),
        ("2026-03-14 09:15:01 step 3 eta: 0:04:08 time: 0.27 loss: 1.9", 3, {"time": 0.27, "loss": 1.9}),
        ("step 00012 (3.1%) | loss: 3.2 | dt: 950ms | remaining: 280s", 12, {"loss": 3.2, "dt": 0.95}),
        ("step:125/1750 val_loss:4.6 step_avg:98.5ms", 125, {"val_loss": 4.6, "step_avg": 0.0985}),
        (
            "iteration   10/  500 | lm loss: 9.1E+00 | time per iteration (ms): 50 |",
            10,
            {"lm loss": 9.1, "time per iteration": 0.05},
        ),
        ("| epoch 1 |  200/ 2983 batches | ms/batch 5.20 | loss  7.6", 200, {"ms/batch": 5.2, "loss": 7.6}),
        ("Epoch [1/5], Step [100/600], Loss: 0.4", 100, {"Loss": 0.4}),
        ("Epoch: [0][ 10/500]\tTime  0.3 ( 0.4)\tLoss 6.9e+00 (7.0e+00)", 10, {"Time": 0.3, "Loss": 6.9}),
        (
            "[rank0] INFO train.py:88 model=gpt loss=tensor(0.5, device='cuda:0') val loss=0.7",
            None,
            {"loss": 0.5, "val loss": 0.7},
        ),
        (
            "INFO Avg generation throughput: 12.5 tokens/s, Running: 2 reqs",
            None,
            {"Avg generation throughput": 12.5, "Running": 2},
        ),
        ("step 5 loss 1.2 tok/s 1000 mem 3.2 GB acc 0.5", 5, {"loss": 1.2, "tok/s": 1000, "mem": 3.2, "acc": 0.5}),
        ("step 5 of 100, 1.2k tok/s, loss = -0.5", 5, {"tok/s": 1200, "loss": -0.5}),
        ("Engine 0: hit rate: 12.5%", None, {"hit rate": 12.5}),
        ("val_bpb:    0.9979", None, {"val_bpb": 0.9979}),
        ("loss=nan grad_norm=-inf info=1", None, {"loss": "nan", "grad_norm": "-inf", "info": 1}),
        ("will stop at step 5000, max_steps=5000", None, {"max_steps": 5000}),
        ("fetched shard 12 of 4096 from the cache in 0.01 s", None, {}),
        ('  File "train.py", line 12, in main: torch 2.1.0 on 10.0.0.1:29500, id 0x1f', None, {}),
    ],
)
def test_a_line(read, line, step, metrics):
    reader = read(line + "\n")
    assert (reader.steps.step, reader.latest()) == (step, metrics)


@given(
    st.lists(
        st.sampled_from(
            [*"0159.,:=/ -+e%|[]('\r\n", "step", "Epoch", "loss", "nan", "ms", "it/s", "s/it", "k", "1e999"]
        )
    )
)
def test_no_text_breaks_the_reader(pieces):
    reader = Reader("")
    reader.take("".join(pieces).replace("\r", "\n").split("\n"))
    json.dumps([reader.latest(), reader.steps.step, reader.steps.total], allow_nan=False)


def test_trainers_step_is_its_own_bars_and_not_the_evaluations(read):
    loading = bar(9000, 9000, "900 examples/s", "Map: ") + "\n" + bar(700, 700, label="Loading weights: ") + "\n"
    reader = read(
        loading + trainer(141, 2.6) + evaluation() + "{'eval_loss': '2.9'}\n" + trainer(142, 2.31) + evaluation()
    )
    assert (reader.steps.step, reader.steps.highest, reader.steps.total) == (142, 142, 5000)
    assert {"loss": 2.31, "eval_loss": 2.9, "it/s": 4.38}.items() <= reader.latest().items()


def test_a_bar_that_came_before_the_training_is_forgotten(read):
    reader = read(evaluation() + trainer(1, 2.6) + trainer(2, 2.5))
    assert (reader.steps.step, reader.steps.highest, reader.steps.numbering) == (2, 2, 1)


def test_a_rate_keeps_its_meaning_when_the_bar_turns_its_unit_round(read):
    text = bar(1, 500, "1.25it/s", fields=", loss=0.48") + bar(2, 500, "2.50s/it", fields=", loss=0.42")
    assert read(text).latest() == {"it/s": 0.4, "loss": 0.42}
    assert read(text, wanted=["s/it"]).latest()["s/it"] == 2.5


def test_steps_add_up_over_epochs(read):
    validation = bar(40, 400, label="Validation DataLoader 0: ")
    text = lightning(0, 0) + lightning(0, 100) + validation + lightning(0, 0) + lightning(1, 0) + lightning(1, 30)
    assert (read(text).steps.step, read(text).steps.total) == (130, None)
    text = "Epoch 1/5\n" + keras(1) + keras(100, " - val_loss: 1.4\n") + "Epoch 2/5\n" + keras(1) + keras(30)
    assert (read(text).steps.step, read(text).steps.total) == (130, 500)
    assert read(text).latest() == {"step/s": 25, "accuracy": 0.5, "loss": 1.2, "val_loss": 1.4}


def test_epochs_add_up_where_only_their_ends_are_logged_and_after_a_resume(read):
    text = "".join(f"Epoch {epoch}/5\n25/25 - 0s - 7ms/step - loss: 6.1\n" for epoch in (2, 3, 4))
    assert (read(text).steps.step, read(text).steps.total) == (100, 125)


def test_an_inner_bar_with_the_loss_counts_before_the_bar_of_epochs(read):
    text = bar(0, 10, label="Epoch: ") + bar(7, 500, fields=", loss=1.5") + bar(1, 10, label="Epoch: ")
    assert read(text).steps.step == 7


def test_a_skim_of_a_long_log_finds_what_a_whole_reading_does(read, monkeypatch):
    for name, size in {"_HEAD": 2000, "_TAIL": 2000, "_PROBE": 400}.items():
        monkeypatch.setattr(_reader, name, size)
    whole = read("".join(lightning(step // 300, step % 300, 300) for step in range(10_000)))
    skimmed = Reader(whole._path)
    skimmed.skim()
    assert (skimmed.steps.step, skimmed.latest()) == (9999, whole.latest())
    assert skimmed.metrics["train_loss"].count < 200


def timed(folder, pieces):
    """Write a log and its clock, from pairs of a time and the text that was written by then."""
    length, marks = 0, b""
    for at, text in pieces:
        length += len(text.encode())
        marks += struct.pack("<Qd", length, at)
    (folder / "log").write_text("".join(text for _at, text in pieces))
    (folder / "clock").write_bytes(marks)
    return str(folder / "log"), str(folder / "clock")


def test_the_clock_gives_the_speed_and_a_restart_is_no_stall(tmp_path):
    restart = "\n--- dflash.ops: attempt 2 ---\n"
    pieces = [(10, bar(2, 99)), (11, bar(6, 99)), (12, "\nsaving"), (13, bar(8, 99)), (70, restart + bar(9, 99))]
    reader = Reader(*timed(tmp_path, [*pieces, (72, bar(19, 99))]))
    speeds = [(point.value, point.weight) for points in reader.read() for point in points if point.name == "speed"]
    assert (speeds, reader.rate) == ([(4, 4), (1, 2), (5, 10)], 5)


def test_a_log_without_a_clock_has_no_speed(read):
    assert read("step=1\nstep=2\n", clock="/no/such/clock").latest() == {}


def test_reading_goes_on_from_its_state(tmp_path):
    path, clock = timed(tmp_path, [(at, trainer(at, 1 / at) + evaluation()) for at in range(1, 6)])
    state, points = Reader(path).state(), []
    for end in range(0, (tmp_path / "log").stat().st_size + 7, 7):
        reader = Reader(path, clock)
        reader.resume(json.loads(json.dumps(state)))
        points += [point for batch in reader.read(True, end) for point in batch]
        state = reader.state()
    assert points == [point for batch in Reader(path, clock).read() for point in batch]


def test_the_last_matches_have_their_times_and_no_secret(tmp_path):
    path, clock = timed(
        tmp_path, [(5, "saved 1\nother\n"), (9, "saved 2 s3://secret-\nbucket/x\n"), (12, "saved 3\nx")]
    )
    found, total = _search.last_matches(path, compiled("^saved", ""), 2, Redactor({"TO": "s3://secret-bucket/x"}))
    assert ([(text, _clock.time_of(clock, end)) for text, end in found], total) == (
        [("saved 2 <TO>", 9), ("saved 3", 12)],
        3,
    )


def test_a_secret_is_neither_a_name_nor_a_value(read):
    redact = Redactor({"HF_TOKEN": "hf_abcdefghij", "PIN_SECRET": "73915524"})
    assert read("hf_abcdefghij: 1 pin=73915524 loss=2\n", redact=redact).latest() == {"loss": 2}


def test_thousands_of_names_are_cut_but_not_the_loss_or_a_final_result(tmp_path):
    settings = "".join(f"option_{number}=1\n" for number in range(300)) * 2
    layers = " ".join(f"layer_{number}=1" for number in range(150))
    steps = "".join(f"step={step} {layers} once_{step}=1 loss=2\n" for step in range(1, 30))
    (tmp_path / "log").write_text(
        settings + "".join(f"id_{number}=1\n" for number in range(5000)) + steps + "val_bpb: 1\n"
    )
    reader = Reader(str(tmp_path / "log"))
    found = _metrics.measure(reader)
    assert reader.is_cut and len(found) <= MOST_NAMES + 2
    assert found["loss"]["count"] == 29 and "val_bpb" in found


def test_memory_does_not_grow_with_the_lines(tmp_path, monkeypatch):
    monkeypatch.setattr("plugins.module_utils._log._batches._CHUNK", 4096)
    monkeypatch.setattr(_metrics, "EXACT_IF_FOUND", 100)

    def peak(lines):
        (tmp_path / "log").write_text("".join(f"step={step} loss=0.5 name_{step}=1\n" for step in range(lines)))
        tracemalloc.start()
        assert _metrics.measure(Reader(str(tmp_path / "log")), warmup=10)["loss"]["count"] > lines * 0.9
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2000) * 1.5 > peak(8000)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("loss", ["loss", "val_bpb", "train/lm loss", "ppl"]),
        ("rate", ["tok/s", "tok_s", "train_samples_per_second", "mfu", "speed"]),
        ("duration", ["time", "dt", "eval_runtime", "ms/batch", "wall_s", "s/it"]),
        ("gradient", ["grad_norm", "grad norm", "gnorm"]),
        ("other", ["lr", "loss_scale", "tokens", "lossless"]),
    ],
)
def test_what_a_name_says(kind, names):
    assert {name: _kinds.kind(name) for name in names} == dict.fromkeys(names, kind)
