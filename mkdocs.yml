site_name: online-lda
site_description: Latent Dirichlet allocation for files and streams
strict: true
use_directory_urls: false # so that the built site also opens from the file system

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the site loads nothing from the network
  features: [content.code.copy, navigation.footer, navigation.sections, toc.integrate]

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

nav:
  - Overview: index.md
  - tutorial.md
  - folder-to-figure.md
  - Guides:
      - guides/fitting.md
      - guides/trusting-topics.md
      - guides/number-of-topics.md
      - guides/seeded-topics.md
      - guides/streaming.md
      - guides/security.md
      - guides/schemas.md
      - guides/topics.md
      - guides/groups.md
      - guides/steering.md
      - guides/many-topics.md
      - guides/reading-many-topics.md
      - guides/scoring.md
      - guides/documents.md
      - guides/python.md
      - guides/operations.md
      - guides/object-storage.md
      - guides/changing-models.md
      - guides/kubernetes.md
      - guides/monitoring.md
      - guides/personal-data.md
  - Explanations:
      - explanation/algorithms.md
      - explanation/drift.md
      - explanation/number-of-topics.md
      - explanation/architecture.md
  - References:
      - Commands: reference/cli.md
      - Python API: reference/python.md
      - Metrics: reference/metrics.md
      - reference/input.md
      - Text: reference/text.md
      - reference/snapshots.md
      - reference/compact-snapshots.md
      - reference/performance.md
