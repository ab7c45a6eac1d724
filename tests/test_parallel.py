import logging
import threading

from deseq_mc.parallel import THREADS_VARIABLE, map_in_order, meanwhile, side_by_side
from deseq_mc.progress import holding_messages


def test_work_inside_a_block_stays_on_its_thread(monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, "2")

    def inner_threads(_):
        return set(map_in_order(lambda _: threading.get_ident(), range(5))), {threading.get_ident()}

    for inner, own in map_in_order(inner_threads, range(4)):
        assert inner == own != {threading.get_ident()}


def test_jobs_fill_the_threads_and_speak_in_order(monkeypatch, caplog):
    monkeypatch.setenv(THREADS_VARIABLE, "3")
    log, together = logging.getLogger("deseq_mc.steps"), threading.Barrier(3, timeout=30)

    def work(job):
        log.warning(f"{job} starts")
        with holding_messages():
            log.warning("unheard")
            together.wait()
        log.warning(f"{job} ends")
        return threading.get_ident()

    assert len({outcome() for outcome in side_by_side(work, range(9))}) == 3
    assert caplog.messages == [f"{job} {word}" for job in range(9) for word in ("starts", "ends")]


def test_a_helper_counts_against_the_limit_until_it_is_done(monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, "2")
    release = threading.Event()

    def threads():
        return set(map_in_order(lambda _: threading.get_ident(), range(5)))

    with meanwhile(lambda: release.wait(30)) as result:
        beside_it = threads()
        release.set()
        assert result()
        assert beside_it == {threading.get_ident()}
        assert threading.get_ident() not in threads()
