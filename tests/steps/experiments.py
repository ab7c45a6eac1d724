"""Small simulated experiments for the tests of designs."""

import numpy as np
import pandas as pd


def sheet_of(**columns):
    sheet = pd.DataFrame(columns)
    sheet.insert(0, "sample", [f"s{row}" for row in range(len(sheet))])
    return sheet


def counts_for(sheet, genes=300, seed=0, **spreads):
    """Each named column moves every gene, by this many log units a level, or a standard deviation."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(6, 0.7, (genes, 1)) + rng.normal(0, 0.15, (genes, len(sheet)))
    for name, spread in spreads.items():
        values, codes = sheet[name].to_numpy(), pd.factorize(sheet[name])[0]
        if values.dtype == float:
            logs += rng.normal(0, spread, (genes, 1)) * (values - values.mean()) / values.std()
        else:
            logs += rng.normal(0, spread, (genes, codes.max() + 1))[:, codes]
    return pd.DataFrame(
        rng.poisson(np.exp(logs)), [f"g{row}" for row in range(genes)], sheet["sample"].tolist()
    )
