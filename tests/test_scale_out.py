"""Shards, and a real Dask cluster on this machine."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from sedtool.audio.mono import load_mono
from tests.conftest import COMMAND, SAMPLE_AUDIO
from tests.learning.conftest import STORED
from tests.sounds import RATE, STARTER, records, tree, write


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder, audio = tmp_path_factory.mktemp("archive"), load_mono(SAMPLE_AUDIO / "street.ogg")
    for number in range(96):
        write(folder / f"day{number % 3}" / f"{number:02}.wav", np.resize(audio[number * 999 :], 5 * RATE))
    return folder


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and two worker processes, each with a cache folder of its own."""
    distributed = pytest.importorskip("distributed")

    def worker(name):
        options = ("--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1", "--memory-limit=0")
        command = [sys.executable, "-m", "dask", "worker", address, *options, f"--local-directory={tmp_path}"]
        environment = os.environ | {"SEDTOOL_CACHE_DIR": str(tmp_path / name)}
        return subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)

    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local:
        address = local.scheduler_address
        workers = {tmp_path / name: worker(name) for name in ("one", "two")}
        try:
            local.wait_for_workers(2, timeout=120)
            yield address, workers
        finally:
            for process in workers.values():
                process.kill()
                process.wait()


def test_shards_split_the_input_and_stay_put_as_it_grows(sedtool, archive):
    def names(shard, *days):
        outcome = sedtool(
            "detect", *(archive / day for day in days), *STARTER, "--format", "jsonl", "--shard", shard
        )
        return [record["recording"] for record in records(outcome)]

    parts = [names(f"{index}/3", ".") for index in (1, 2, 3)]
    assert sorted(name for part in parts for name in part) == names("1/1", ".")
    assert min(map(len, parts)) > 15
    assert names("2/3", "day0", "day2") == [name for name in parts[1] if not name.startswith("day1")]


def test_an_empty_shard_succeeds(sedtool):
    assert json.loads(sedtool("detect", SAMPLE_AUDIO, "--shard", "1/1000000").out) == []


@pytest.mark.parametrize("shard", ["0/4", "5/4", "2", "a/b"])
def test_a_bad_shard_is_refused(sedtool, shard):
    assert "I from 1 to N" in sedtool("detect", SAMPLE_AUDIO, "--shard", shard, code=2).err


def test_a_cluster_gives_a_local_runs_output_even_when_a_worker_is_killed(
    sedtool, archive, cluster, tmp_path
):
    address, workers = cluster
    arguments = ("detect", archive, *STARTER, "--keep", "all")
    expected = sedtool(*arguments, "--save-scores", tmp_path / "local").out
    assert (
        sedtool(*arguments, "--cluster", address, "--no-cache", "--save-scores", tmp_path / "far").out
        == expected
    )
    assert tree(tmp_path / "far") == tree(tmp_path / "local")

    (victims_cache, victim), (survivors_cache, _) = workers.items()
    command = [*COMMAND, *arguments, "--cluster", address, "-o", tmp_path / "tasks.json"]
    run = subprocess.Popen(command, stderr=subprocess.PIPE)
    while run.poll() is None and not any(victims_cache.glob("scores/*")):
        time.sleep(0.002)
    victim.kill()
    assert not (tmp_path / "tasks.json").exists()
    assert len(run.communicate()[1].splitlines()) == 1 and run.returncode == 0
    assert Path(tmp_path, "tasks.json").read_text() == expected
    assert len(list(survivors_cache.glob("scores/*"))) > 48


def test_an_absent_scheduler_is_a_clear_error(sedtool):
    pytest.importorskip("distributed")
    outcome = sedtool("detect", SAMPLE_AUDIO, *STARTER, "--cluster", "tcp://127.0.0.1:1", code=2)
    assert outcome.err.startswith("error: no Dask scheduler answers") and not outcome.out


def test_a_cluster_runs_a_trained_model(sedtool, cluster, monkeypatch):
    monkeypatch.chdir(STORED.parent)  # the workers are elsewhere
    command = "detect", SAMPLE_AUDIO, "--model", STORED.name, "--format", "csv"
    assert sedtool(*command, "--cluster", cluster[0]).out == sedtool(*command).out
