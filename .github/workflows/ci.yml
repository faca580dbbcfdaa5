# Tests nearfold, and builds its binaries and wheels. This workflow passes actionlint, but has not yet been run.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95.0"

defaults:
  run:
    shell: bash

jobs:
  linux:
    name: Every check, on Linux
    runs-on: ubuntu-24.04
    # scripts/test installs Debian's packages.
    container: rust:1.95.0-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: scripts/test

  others:
    name: The Rust tests, on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked --no-fail-fast

  build:
    name: Binary and wheel for ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, binary: nearfold }
          - { runner: macos-15, target: aarch64-apple-darwin, binary: nearfold }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, binary: nearfold.exe }
    env:
      PACKAGE: nearfold-${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/${{ matrix.binary }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: python scripts/licenses.py

      # On Linux both are built in the manylinux container, so that they run with glibc 2.28 or later.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
          manylinux: "2_28"
          args: --release --out wheels
          before-script-linux: cargo build --locked --release --package nearfold-cli --target ${{ matrix.target }}
      - if: runner.os != 'Linux'
        run: cargo build --locked --release --package nearfold-cli --target ${{ matrix.target }}

      - name: Try both
        run: |
          "$BINARY" tsne examples/digits.csv --labels digit -o map.csv --plot map.png
          python -m pip install wheels/*.whl
          python -m nearfold umap examples/digits.csv --labels digit -o map.csv
          python -c "import nearfold, numpy; nearfold.TSNE().fit(numpy.random.default_rng(0).random((200, 5)))"

      - name: Pack the binary with its licences
        run: |
          mkdir "$PACKAGE"
          cp "$BINARY" README.md LICENSE LICENSE-DEPENDENCIES NOTICE "$PACKAGE"
          cp crates/nearfold-plot/font/LICENSE "$PACKAGE/LICENSE-FONT"
          tar -czf "$PACKAGE.tar.gz" "$PACKAGE"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.PACKAGE }}
          path: |
            ${{ env.PACKAGE }}.tar.gz
            wheels/*.whl
          if-no-files-found: error
