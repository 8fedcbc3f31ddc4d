# conda env create -f environment.yml && conda activate ascendsim && ascendsim lab
name: ascendsim
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - greenlet>=3.0
  - ipywidgets>=8.1
  - jupyterlab>=4.4
  - matplotlib-base>=3.9
  - nbval>=0.11
  - numpy>=2.0
  - psutil>=6.0
  - tqdm>=4.66
  - pip
  - pip:
      # conda-forge's ml_dtypes is older, and rounds to bfloat16 twice.
      - ml_dtypes>=0.7
      - -e .
