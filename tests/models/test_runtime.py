import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import fcr_cli
from fcr_cli.models import runtime
from fcr_cli.models.table import SHIPPED
from tests.helpers import HIERARCHIES, resized


@pytest.mark.parametrize("size", [(96, 120), (75, 43), (1, 1), (2, 37)])
@pytest.mark.parametrize("name", ["QuickNetwork", "DeepNetwork"])
def test_an_exported_network_computes_what_the_trained_one_does(tmp_path, photo, name, size):
    torch = pytest.importorskip("torch")
    from training.nets import export, networks

    torch.manual_seed(0)
    torch.set_num_threads(1)  # more would wait for each other while other tests run
    net, inputs = getattr(networks, name)(), {"image": photo[None]}
    if name == "DeepNetwork":
        inputs["tokens"] = np.random.default_rng(0).normal(size=(1, 8, 9, 4, 384)).astype("f4")
    for _ in range(30):  # moves the normalisations away from their start
        net(*map(torch.from_numpy, inputs.values()))
    (file := tmp_path / "net.onnx").write_bytes(export.exported(net))
    inputs["image"] = np.ascontiguousarray(photo[None, : size[0], : size[1]])
    expected = net(*map(torch.from_numpy, inputs.values()))
    edges, embeddings = runtime.run(file, inputs)
    assert edges.shape[2:] == size and embeddings.shape[2:4] == tuple(-(-n // 4) for n in size)
    for ours, theirs in zip((edges, embeddings), expected):
        assert ours == pytest.approx(theirs.detach().numpy(), abs=0.02)


def test_tokens_are_stretched_over_the_image_and_not_over_its_overhang():
    torch = pytest.importorskip("torch")
    from training.nets.networks import _stretching

    grid, at8, image = torch.zeros(1, 1, 3, 1), torch.zeros(1, 1, 4, 1), torch.zeros(1, 25, 1, 3)
    centres = (np.arange(3) + 0.5) * 25 / 3  # of the tokens, in pixels
    expected = np.interp([4, 12, 20, 28], centres, [1, 5, 2])
    assert _stretching(grid, at8, image, 0).numpy() @ [1, 5, 2] == pytest.approx(expected)


def pieces_and_levels(image, method, threads):
    tree = fcr_cli.segment_tree(image, method, threads=threads)
    return tree.pieces.tobytes() + tree.levels.tobytes()


@pytest.mark.parametrize("method", HIERARCHIES)
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_threads_and_child_processes_change_nothing(photo, method):
    image = resized(photo, 481, 321)
    expected, *others = (pieces_and_levels(image, method, threads) for threads in (1, 2, 5))
    for start in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as pool:
            others += pool.map(pieces_and_levels, [image] * 2, [method] * 2, (1, 2), timeout=300)
    assert all(each == expected for each in others)


@pytest.mark.parametrize("method", HIERARCHIES)
def test_one_thread_starts_no_other_and_telemetry_leaves_no_trace(tmp_path, method):
    script = (
        "import os, numpy, psutil, fcr_cli; before = psutil.Process().num_threads(); "
        f"fcr_cli.segment(numpy.eye(40), {method!r}); "
        "print(psutil.Process().num_threads() - before)"
    )
    # The runtime keeps quiet by itself where it finds the variable CI.
    inherited = psutil.Process().environ().items()
    variables = {name: value for name, value in inherited if name != "CI" and "ORT_" not in name}
    variables |= {"OPENBLAS_NUM_THREADS": "1", "HF_HUB_CACHE": hub_cache()}
    variables |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=variables).split() == [b"0"]
    assert {each.name for each in tmp_path.iterdir()} <= {"fcr"}


def hub_cache():
    from huggingface_hub import constants

    return constants.HF_HUB_CACHE


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_ends_although_its_parent_used_threads():
    script = "import os, numpy, fcr_cli; fcr_cli.segment(numpy.eye(40), 'tree', threads=2); "
    script += "child = os.fork(); child and exit(os.waitpid(child, 0)[1])"
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 0


def test_threads_that_start_together_load_a_network_once(tmp_path, photo):
    def read(file):
        reads.append(time.sleep(0.1))
        return SHIPPED["tree"].read_bytes()

    reads = []
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: runtime.run(tmp_path, {"image": photo[None]}, 1, read), range(4)))
    assert len(reads) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_running_out_of_memory_is_a_memory_error():
    script = """
import resource, numpy, psutil
from fcr_cli.models import runtime, table
runtime.run(table.SHIPPED["tree"], {"image": numpy.zeros((1, 9, 9, 3), "u1")})
image = numpy.zeros((1, 4000, 4000, 3), "u1")
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**8,) * 2)
runtime.run(table.SHIPPED["tree"], {"image": image})
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.stderr.splitlines()[-1] == "MemoryError"
