# From the folder of this file: conda env create -f environment.yml && conda activate deseq-mc
name: deseq-mc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - bokeh>=3.9,<3.10
  - charset-normalizer>=3.4
  - click>=8.2
  - filelock>=4.2
  - h5py>=3.11
  - jinja2>=3.1
  - matplotlib-base>=3.9
  - numpy>=2.0
  - pandas>=2.2.2
  - pyarrow>=17
  - python-calamine>=0.3
  - python-isal>=1.7
  - rdata>=1.1,<1.2
  - rich>=13.7
  - scipy>=1.13
  - xlsxwriter>=3.2
  - pip
  - pip:
      - .
