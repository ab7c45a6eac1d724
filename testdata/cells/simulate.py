"""Write the simulated study of docs/single-cell.md, and its truth: python testdata/cells/simulate.py.

Blood cells of four healthy donors and four patients. The disease raises 30 genes, in monocytes only.
"""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

GENES, CHANGED, DONORS, READS_A_CELL = 500, 30, 8, 500
MEAN_CELLS = {"T": 60, "B": 30, "monocyte": 40, "dendritic": 3}

generator = np.random.default_rng(0)
shares = np.exp(generator.normal(0, 1.2, GENES))
changed = np.sort(generator.choice(GENES, CHANGED, replace=False))
changes = np.ones(GENES)
changes[changed] = generator.uniform(2, 5, CHANGED)
of_donors = np.exp(generator.normal(0, 0.2, (DONORS, GENES)))

counts, labels = [], []
for cell_type, mean_cells in MEAN_CELLS.items():
    of_type = shares * np.exp(generator.normal(0, 0.5, GENES))
    for donor in range(DONORS):
        disease, cells = "healthy" if donor < DONORS / 2 else "patient", generator.poisson(mean_cells)
        means = (
            of_type * of_donors[donor] * (changes if (cell_type, disease) == ("monocyte", "patient") else 1)
        )
        depths = READS_A_CELL * np.exp(generator.normal(0, 0.3, (cells, 1)))
        counts.append(generator.poisson(depths * means / means.sum()))
        labels += [(f"D{donor + 1}", cell_type, disease)] * cells

names = np.array([f"gene{number + 1}" for number in range(GENES)])
about = pd.DataFrame(labels, columns=["donor", "cell_type", "disease"]).rename(index="cell{}".format)
study = anndata.AnnData(
    sparse.csr_matrix(np.vstack(counts).astype(np.uint16)), about, pd.DataFrame(index=names)
)
study.write_h5ad(Path(__file__).with_name("study.h5ad"), compression="gzip", compression_opts=9)
Path(__file__).with_name("raised.txt").write_text("".join(f"{name}\n" for name in names[changed]))
