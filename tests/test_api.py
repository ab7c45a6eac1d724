import io

import pandas as pd

from deseq_mc import api


def test_the_api_gives_the_numbers_of_the_commands(cli, demo, testdata):
    tables = api.run(*demo, contrast=("C", "A"), shrink=True)
    for name, test in (("multi", "test-multi"), ("pairwise", "test-pairwise --contrast C A --shrink")):
        tested = cli(*test.split(), testdata / "counts.tsv", "-s", testdata / "samples.tsv").stdout_bytes
        adjusted = io.BytesIO(cli("adjust", input=tested).stdout_bytes)
        expected = pd.read_csv(adjusted, sep="\t", engine="pyarrow").drop(columns="outlier")
        expected = expected.select_dtypes("number")
        pd.testing.assert_frame_equal(tables[name][expected.columns], expected, check_exact=True)


def test_a_written_fit_goes_on_in_the_commands(cli, demo, testdata, tmp_path):
    api.write(api.dispersion(*demo), tmp_path / "fit.parquet")
    one_step = cli("test-multi", testdata / "counts.tsv", "-s", testdata / "samples.tsv")
    assert cli("test-multi", tmp_path / "fit.parquet").stdout == one_step.stdout != ""
