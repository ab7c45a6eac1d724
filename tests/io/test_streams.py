"""Whatever happens while writing, the path holds the old file or the whole new one."""

import gzip
import os
import pty
import resource
import subprocess
import sys
import threading

import pytest

from deseq_mc.io.streams import atomic_output

# Under a limit on file size, Python would leave cut-off bytecode files that break later imports.
NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}
OLD = b"old\n"


@pytest.fixture
def old(saved):
    return saved(OLD, "out.tsv")


@pytest.fixture
def normalize(command, testdata):
    def run(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run([command, "normalize", testdata / "counts.tsv", "-q", *arguments], **options)

    return run


@pytest.fixture
def expected(cli, testdata):
    return cli("normalize", testdata / "counts.tsv").stdout_bytes


def test_an_interrupt_leaves_the_old_file_and_nothing_else(old):
    with pytest.raises(KeyboardInterrupt), atomic_output(old) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert (old.read_bytes(), list(old.parent.iterdir())) == (OLD, [old])


def test_a_kill_during_writing_leaves_the_old_file(old):
    script = (
        "import os, sys; from deseq_mc.io.streams import atomic_output\n"
        "with atomic_output(sys.argv[1]) as file: file.write(b'half'); file.flush(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, old]).returncode == -9
    assert old.read_bytes() == OLD


@pytest.mark.parametrize("file_format", ["tsv", "parquet"])
def test_a_full_disk_leaves_the_old_file_and_one_message(normalize, old, file_format):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = normalize("-o", old, "--format", file_format, preexec_fn=limit, env=NO_BYTECODE)
    assert (done.returncode, done.stderr.count(b"\n"), b"out.tsv" in done.stderr) == (1, 1, True)
    assert (old.read_bytes(), list(old.parent.iterdir())) == (OLD, [old])


def test_a_full_disk_behind_unbuffered_standard_output_is_an_error(normalize, old, expected):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(expected) - 9,) * 2)

    with old.open("wb") as file:
        assert (
            normalize(stdout=file, preexec_fn=limit, env=NO_BYTECODE | {"PYTHONUNBUFFERED": "1"}).returncode
            == 1
        )


def test_two_writers_of_one_path_do_not_mix(old):
    with atomic_output(old) as first:
        first.write(b"first")
        with atomic_output(old) as second:
            second.write(b"second")
        assert old.read_bytes() == b"second"
        first.write(b", whole")
    assert old.read_bytes() == b"first, whole"


def test_a_link_is_followed_and_the_mode_is_kept(old):
    old.chmod(0o640)
    (link := old.with_name("link")).symlink_to(old)
    with atomic_output(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), old.read_bytes(), old.stat().st_mode & 0o777) == (True, b"new", 0o640)


def test_a_fifo_carries_parquet_from_one_command_to_the_next(cli, command, normalize, expected, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    writer = threading.Thread(target=lambda: normalize("-o", fifo, "--format", "parquet"))
    writer.start()
    described = cli("info", fifo).stdout
    writer.join()
    assert described == cli("info", input=expected).stdout != ""
    assert fifo.is_fifo()


def test_a_normalised_table_may_be_updated_in_place(cli, saved, expected):
    path = saved(expected, "normalized.tsv.gz")
    assert cli("normalize", path, "--method", "tmm", "-o", path).exit_code == 0
    assert (
        gzip.decompress(path.read_bytes()) == cli("normalize", "--method", "tmm", input=expected).stdout_bytes
    )


def test_dev_stdout_appends_without_a_home_a_locale_or_a_terminal(normalize, old, expected):
    with old.open("ab") as file:
        done = normalize("-o", "/dev/stdout", stdout=file, stdin=subprocess.DEVNULL, env={"LANG": "C"})
    assert (done.returncode, done.stderr, old.read_bytes()) == (0, b"", OLD + expected)


@pytest.mark.parametrize("file_format", ["tsv", "parquet"])
def test_a_closed_pipe_ends_quietly(normalize, file_format):
    reader, writer = os.pipe()
    os.close(reader)
    done = normalize("--format", file_format, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_terminal_is_not_waited_for_and_gets_no_parquet(command, normalize):
    main, terminal = pty.openpty()
    waiting = subprocess.run([command, "normalize"], stdin=terminal, capture_output=True, timeout=60)
    binary = normalize("--format", "parquet", stdout=terminal, timeout=60)
    os.close(main)
    os.close(terminal)
    assert (waiting.returncode, b"Usage" in waiting.stderr) == (2, True)
    assert (binary.returncode, b"terminal" in binary.stderr) == (2, True)


def test_a_missing_folder_is_named(cli, testdata, tmp_path):
    done = cli("normalize", testdata / "counts.tsv", "-o", tmp_path / "none/out.tsv")
    assert (done.exit_code, "none/out.tsv'" in done.stderr) == (1, True)


def test_a_small_gzip_file_that_expands_is_refused_under_a_memory_cap(command, saved):
    path = saved(gzip.compress(b"gene\ta\tb\n") + gzip.compress(b"g\t1\t2\n" * 10**6, 1) * 1000)

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))

    done = subprocess.run(
        [command, "normalize", path], capture_output=True, preexec_fn=limit, env=NO_BYTECODE
    )
    assert (done.returncode, b"5,000,000 genes" in done.stderr) == (1, True)
