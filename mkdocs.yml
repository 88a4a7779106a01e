site_name: garray
site_description: Plain NumPy code, fused and run on CUDA, on OpenCL or in simulation

theme:
  name: mkdocs
  color_mode: auto

markdown_extensions:
  - toc:
      permalink: "#"

exclude_docs: |
  /*.py
  __pycache__/

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Start:
      - getting-started.md
      - switching.md
      - loops.md
      - gnumpy.md
      - examples/README.md
  - Use:
      - backends.md
      - deferral.md
      - debugging.md
      - gradients.md
      - kernels.md
      - scipy.md
      - interop.md
      - scaling.md
  - Reference:
      - api.md
      - differences.md
      - reliability.md
      - performance.md
      - results/README.md
      - changelog.md
  - Extend:
      - conformance.md
      - writing-a-backend.md
      - architecture.md
      - contributing.md
