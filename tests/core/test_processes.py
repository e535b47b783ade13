"""Whole-process behaviour: workers, exit, signals, limits and the environment."""

import os
import subprocess
import sys
import textwrap

import pytest

import roipool_native as rp

pytestmark = pytest.mark.process

PRELUDE = """
import os
import numpy as np
import roipool_native as rp

def threads_started_by(call):
    before = len(os.listdir("/proc/self/task"))
    result = call()
    return result, len(os.listdir("/proc/self/task")) - before

def pooled(value, threads=3):
    x = np.full((1, 64, 32, 32), value, np.uint8)
    out = rp.roi_pool(x, np.tile([0, 0, 0, 31, 31], (200, 1)), 7, threads=threads)
    return int(out.min()), int(out.max())
"""


@pytest.fixture
def python(tmp_path):
    """Run a script in a new interpreter, expecting success, and return the lines it prints."""

    def run(source, prelude=PRELUDE, **variables):
        script = tmp_path / "script.py"
        script.write_text(prelude + textwrap.dedent(source))
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | variables
        done = subprocess.run(
            [sys.executable, script], env=environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout.splitlines()

    return run


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_of_a_process_whose_pool_is_running(python, method):
    printed = python(f"""
        import multiprocessing

        def work():
            print(*threads_started_by(lambda: pooled(2)), flush=True)

        if __name__ == "__main__":
            print(pooled(1), flush=True)
            worker = multiprocessing.get_context("{method}").Process(target=work)
            worker.start()
            worker.join()
            print(worker.exitcode, pooled(3))
    """)
    if any("qemu_plugin_vcpu_init_hook" in line for line in printed):
        pytest.skip("this qemu-user aborts when the fork of a threaded process starts a thread")
    assert printed == ["(1, 1)", "(2, 2) 2", "0 (3, 3)"]


@pytest.mark.parametrize("warm_up", ["pooled(0)", ""], ids=["warm", "cold"])
def test_calls_at_interpreter_exit(python, warm_up):
    printed = python(f"""
        import atexit, threading

        def after_the_main_thread():
            threading.main_thread().join()
            print(pooled(1))

        {warm_up}
        atexit.register(lambda: print(pooled(2)))
        threading.Thread(target=after_the_main_thread).start()
    """)
    assert printed == ["(1, 1)", "(2, 2)"]


def test_first_threaded_call_comes_after_imports_have_stopped(python):
    printed = python("""
        class Late:
            def __del__(self, pool=rp.roi_pool, x=np.ones((1, 256, 64, 64), np.float32)):
                print(pool(x, [[0, 0, 0, 63, 63]] * 64, 7, threads=2)[-1, -1, -1, -1].item())

        late = Late()
    """)
    assert printed == ["1.0"]


def test_ctrl_c_stops_a_long_threaded_job(python):
    """The whole job reads 125 billion cells. Most of it must never be done."""
    printed = python("""
        import os, signal, threading, time

        x = np.ones((1, 256, 256, 64), np.uint8)
        rois = np.tile(np.array([0, 0, 0, 255, 255], np.float32), (30_000, 1))
        out = np.zeros((len(rois), 1, 1, 64), np.uint8)

        def interrupt():
            while not out[::16, 0, 0, 0].any():
                time.sleep(0.005)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()
        try:
            rp.roi_pool(x, rois, 1, layout="NHWC", out=out, threads=2)
        except KeyboardInterrupt:
            done = np.count_nonzero(out)
            print(pooled(1), done == np.count_nonzero(out))
            print(done / out.size)
    """)
    assert printed[0] == "(1, 1) True"
    assert 0 < float(printed[1]) < 0.05


INTERRUPTS = """
    import faulthandler, inspect, itertools, sys

    faulthandler.dump_traceback_later(200, exit=True)

    def interrupt_everywhere(job, afterwards):
        def interrupt(frame, event, argument):
            in_generator = frame.f_code.co_flags & inspect.CO_GENERATOR  # it would be ignored
            if event in ("call", "c_return") and not in_generator and next(events) == moment:
                raise KeyboardInterrupt

        for moment in itertools.count():
            events = itertools.count()
            try:
                sys.setprofile(interrupt)
                job()
                assert sys.getprofile(), "the interrupt was lost"
                sys.setprofile(None)
                return moment
            except KeyboardInterrupt:
                assert afterwards()
"""


def test_interrupts_at_any_moment_leave_the_pool_working(python):
    """The profile hook raises at each point in turn where a signal could."""
    source = """
        x, rois = np.ones((1, 8, 8, 512), np.uint8), np.tile([0, 0, 0, 7, 7], (200, 1))

        def job():
            return rp.roi_pool(x, rois, 1, layout="NHWC", threads=2)

        assert threads_started_by(job)[1] == 1
        count, started = threads_started_by(lambda: interrupt_everywhere(job, lambda: job().all()))
        print(count > 30, started)
    """
    assert python(source, PRELUDE + textwrap.dedent(INTERRUPTS)) == ["True 0"]


def test_interrupts_at_any_moment_wait_for_a_thread_that_has_just_started(python):
    source = """
        import queue, time
        from roipool_native._core import threads as _threads

        busy = []

        def job():
            began = queue.SimpleQueue()

            def task(window, thread_id):
                if thread_id == 0:
                    return began.get(timeout=30)
                busy.append(window)
                began.put(None)
                time.sleep(0.03)
                busy.pop()

            _threads._pool.cache_clear()
            _threads.run_windows(task, range(2), 2)

        print(interrupt_everywhere(job, lambda: not busy) > 15)
    """
    assert python(source, PRELUDE + textwrap.dedent(INTERRUPTS)) == ["True"]


def test_two_signals_at_once_wait_for_the_other_threads(python):
    printed = python("""
        import signal, threading, time
        from roipool_native._core import threads as _threads

        signals, busy, began = {signal.SIGINT, signal.SIGTERM}, [], threading.Event()
        for number in signals:
            signal.signal(number, signal.default_int_handler)

        def task(window, thread_id):
            if thread_id:
                busy.append(window)
                began.set()
                time.sleep(0.3)
                return busy.pop()
            began.wait()
            signal.pthread_sigmask(signal.SIG_BLOCK, signals)
            for number in signals:
                signal.pthread_kill(threading.get_ident(), number)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, signals)

        try:
            _threads.run_windows(task, range(2), 2)
        except KeyboardInterrupt:
            print(busy)
    """)
    assert printed == ["[]"]


TOO_LARGE = """
    x, rois = np.ones((1, 4, 4, 4), np.float32), np.zeros(({boxes}, 5), np.float32)
    grad, argmax = rp.roi_pool(x, rois[:1], 1, return_argmax=True)
    for call in (
        lambda: rp.roi_pool(x, rois, 4096),
        lambda: rp.roi_align(x, rois, 4096),
        lambda: rp.multiscale_roi_align([x], rois, 4096, [1]),
        lambda: rp.roi_pool_backward(grad, rois[:1], argmax, ({boxes}, 4, 4096, 4096)),
    ):
        try:
            call()
        except MemoryError:
            print("MemoryError")
    print(pooled(1))
"""


def test_request_too_large_for_any_machine(python):
    assert python(TOO_LARGE.format(boxes=2_000_000)) == ["MemoryError"] * 4 + ["(1, 1)"]


def test_request_too_large_for_the_address_space_limit(python):
    limit = """
    import mmap, resource

    pooled(0)
    limit = int(open("/proc/self/statm").read().split()[0]) * mmap.PAGESIZE + (1 << 30)
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    if resource.getrlimit(resource.RLIMIT_AS)[0] != limit:
        print("ignored")
        raise SystemExit
    """
    printed = python(limit + TOO_LARGE.format(boxes=8))
    if printed == ["ignored"]:
        pytest.skip("qemu-user ignores RLIMIT_AS")
    assert printed == ["MemoryError"] * 4 + ["(1, 1)"]


def test_environment_sets_the_defaults(python):
    source = "print(rp.backend(), threads_started_by(lambda: pooled(1, threads=None))[1])"
    assert python(source, ROIPOOL_BACKEND="scalar", ROIPOOL_NUM_THREADS="1") == ["scalar 0"]
    best = rp.available_backends()[0]
    assert python(source, ROIPOOL_BACKEND=best, ROIPOOL_NUM_THREADS="3") == [f"{best} 2"]


@pytest.mark.parametrize("variable", ["ROIPOOL_BACKEND", "ROIPOOL_NUM_THREADS"])
def test_bad_environment_variable_is_named(python, variable):
    source = """
        import numpy as np
        try:
            import roipool_native as rp
            rp.roi_pool(np.ones((1, 1, 1, 1), "f4"), np.zeros((1, 4)), 1)
        except ValueError as error:
            print(error)
    """
    (message,) = python(source, prelude="", **{variable: "plenty"})
    assert variable in message
    assert "plenty" in message


@pytest.mark.parametrize("variable", ["ROIPOOL_BACKEND", "ROIPOOL_NUM_THREADS"])
def test_bad_environment_variable_gives_the_command_line_one_line(variable):
    command = [sys.executable, "-m", "roipool_native", "check"]
    environment = {**os.environ, variable: "plenty"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert variable in line


def test_import_needs_only_numpy_and_starts_no_thread(python):
    source = """
        import os, sys
        import numpy
        before, threads = set(sys.modules), len(os.listdir("/proc/self/task"))
        import roipool_native
        ours = os.path.dirname(roipool_native.__file__), os.path.dirname(numpy.__file__)
        files = [getattr(sys.modules[name], "__file__", "") for name in set(sys.modules) - before]
        print([f for f in files if f and "-packages" in f and not f.startswith(ours)])
        print(len(os.listdir("/proc/self/task")) - threads)
    """
    assert python(source, prelude="") == ["[]", "0"]


def test_coroutines_in_place_of_threads(python):
    """As after gevent's patch_all. A worker that was a coroutine would block the whole process."""
    patch = "import _thread\n_thread.start_new_thread = lambda function, _: function()\n"
    alarm = "import signal\nsignal.alarm(100)\n"
    assert python("print(pooled(1))", alarm + patch + PRELUDE) == ["(1, 1)"]


def test_a_system_without_affinity_or_cpuinfo(python):
    source = """
        import pathlib, runpy, sys
        print(*threads_started_by(lambda: pooled(1, threads=None)))
        pathlib.Path.exists, pathlib.Path.read_text = lambda _: False, None
        sys.argv[1:] = ["info"]
        runpy.run_module("roipool_native", run_name="__main__")
    """
    patch = "import os\ndel os.sched_getaffinity, os.sched_setaffinity\nos.cpu_count = lambda: 3\n"
    printed = python(source, patch + PRELUDE, ROIPOOL_NUM_THREADS="")
    assert printed[0] == "(1, 1) 2"
    assert "threads: 3" in printed
    assert any(line.startswith("tier:") for line in printed)


def test_a_child_forked_during_schedule_can_configure_the_kernel(python):
    printed = python("""
        import threading

        inside, forked = threading.Event(), threading.Event()

        class Waiting(rp.ROIPoolingKernel):
            def run(self, *arguments):
                inside.set()
                forked.wait()

        x, out = np.ones((1, 1, 2, 2), "f4"), np.zeros((1, 1, 1, 1), "f4")
        arguments = x, np.zeros((1, 4)), out, rp.ROIPoolingInfo(output_size=1, mode="acl")
        kernel = Waiting()
        kernel.configure(*arguments)
        threading.Thread(target=rp.schedule, args=[kernel]).start()
        inside.wait()
        if os.fork() == 0:
            kernel.configure(*arguments)
            rp.ROIPoolingKernel.run(kernel)
            os._exit(int(out.item()) + 40)
        forked.set()
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert printed == ["41"]
