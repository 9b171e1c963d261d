# conda env create -f environment.yml && conda activate decoding-course && decoding-course start
name: decoding-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pytorch>=2.9,<3
  - transformers>=5.15,<6
  - huggingface_hub>=1.5
  - safetensors>=0.4
  - numpy>=2.1
  - matplotlib-base>=3.10
  - pillow>=10
  - ipywidgets>=7.7.1,<9
  - jupyterlab>=4.2
  - nbformat>=5.9
  - llguidance>=1.5
  - jsonschema>=4.18
  - regex
  - babel>=2.14
  - sacrebleu>=2.4
  - pip
  - pip:
      - --editable .
