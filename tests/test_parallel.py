import threading

from deseq_mc.parallel import THREADS_VARIABLE, map_in_order, meanwhile


def test_work_inside_a_block_stays_on_its_thread(monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, "2")

    def inner_threads(_):
        return set(map_in_order(lambda _: threading.get_ident(), range(5))), {threading.get_ident()}

    for inner, own in map_in_order(inner_threads, range(4)):
        assert inner == own != {threading.get_ident()}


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
