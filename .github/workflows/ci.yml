name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    # PowerShell would swallow the `--` of an npm script.
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    # The tests have passed only on Linux so far. A failure elsewhere shows, and does not hold up a release.
    continue-on-error: ${{ !startsWith(matrix.os, 'ubuntu') }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          # The oldest that package.json allows.
          node-version: 20
          cache: npm
      # The tests install actionlint and an old SQLite with it. Each runner already has Chrome.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: npm test

  # Each binary is built on its own platform, where the build also starts it once.
  binary:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        include:
          - { target: linux-x64, os: ubuntu-24.04 }
          - { target: linux-arm64, os: ubuntu-24.04-arm }
          - { target: darwin-x64, os: macos-15-intel }
          - { target: darwin-arm64, os: macos-15 }
          - { target: windows-x64, os: windows-2025, suffix: .exe }
          - { target: windows-arm64, os: windows-11-arm, suffix: .exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      TARGET: ${{ matrix.target }}
      FILE: opencode-supervise${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm run build -- --target "$TARGET" --out "dist/$FILE"
      - if: matrix.target == 'darwin-arm64'
        run: codesign --verify --strict "dist/$FILE"
      # An archive keeps the file executable, and its licence beside it.
      - run: tar -czf "opencode-supervise-$TARGET.tar.gz" -C dist "$FILE" "$FILE.LICENSE"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: opencode-supervise-*.tar.gz
          if-no-files-found: error

  release:
    needs: binary
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz > SHA256SUMS
      # The tag may have been made together with a release, on GitHub's site.
      - run: gh release view "$TAG" || gh release create "$TAG" --verify-tag --generate-notes
      - run: gh release upload "$TAG" --clobber ./*.tar.gz SHA256SUMS
