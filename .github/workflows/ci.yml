name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95.0
        with:
          components: clippy, rustfmt
      - uses: Swatinem/rust-cache@v2
      - uses: actions/setup-go@v5
        with:
          go-version-file: examples/go-operator/go.mod
          cache-dependency-path: examples/go-operator/go.sum
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
        env:
          # Ubuntu packages Chromium only as a snap, which cannot read the tests' files.
          CHROMIUM: /usr/bin/google-chrome
