name: Release

on:
  push:
    tags: ["v*"]
  # Started by hand, it builds the archives and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest runner, since the binary needs its glibc or a later one.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu, binary: sim }
          - { os: macos-latest, target: aarch64-apple-darwin, binary: sim }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, binary: sim.exe }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: ${{ matrix.binary }}
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95.0
        with:
          targets: ${{ matrix.target }}
      - run: cargo build --locked --release --bin sim --target "$TARGET"
      - name: Gather the dependencies' licence notices
        run: |
          cargo install --locked cargo-bundle-licenses@5.0.0
          cargo bundle-licenses --format yaml --output THIRDPARTY.yml
      - name: Pack
        run: |
          mkdir "sim-$TARGET"
          cp -R "target/$TARGET/release/$BINARY" LICENSE THIRDPARTY.yml README.md docs traces "sim-$TARGET"
          tar -czf "sim-$TARGET.tar.gz" "sim-$TARGET"
      - name: Hold the binary to the tag, and to every trace's expected findings
        run: |
          cd "sim-$TARGET"
          [ "$GITHUB_REF_TYPE" != tag ] || [ "$("./$BINARY" --version)" = "sim ${GITHUB_REF_NAME#v}" ]
          "./$BINARY" replay traces
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: sim-*.tar.gz
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum sim-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes sim-*.tar.gz SHA256SUMS
