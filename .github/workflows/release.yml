# Builds the gems, and has each platform install its own and find a leak. It publishes nothing: see docs/development.md.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    # Its Ruby gives the headers of 3.1.
    container: debian:12
    timeout-minutes: 60
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates git rake
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: rake build gems:build
      - uses: actions/upload-artifact@v4
        with:
          name: gems
          path: pkg/*.gem
          if-no-files-found: error

  try:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        ruby: ["3.1", "3.2", "3.3", "3.4", "4.0"]
        system:
          - { runner: ubuntu-24.04, platform: x86_64-linux-eabi }
          - { runner: ubuntu-24.04-arm, platform: aarch64-linux-eabi }
          # macOS builds the source gem, with the runner's Rust.
          - { runner: macos-15, platform: ruby }
    runs-on: ${{ matrix.system.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: ruby/setup-ruby@v1
        with:
          ruby-version: ${{ matrix.ruby }}
      - uses: actions/download-artifact@v4
        with:
          name: gems
          path: pkg
      - run: rake "gems:try_here[${{ matrix.system.platform }}]"

  # musl must pass over the precompiled gems, and build the source gem. rustup's Rust links musl statically by default,
  # as Alpine's own does not, so it is the harder case.
  musl:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        ruby: ["3.1", "3.2", "3.3", "3.4", "4.0"]
    runs-on: ubuntu-24.04
    container: ruby:${{ matrix.ruby }}-alpine
    timeout-minutes: 30
    steps:
      - run: apk add build-base clang-dev git rustup
      - run: rustup-init -y --profile minimal && echo "$HOME/.cargo/bin" >>"$GITHUB_PATH"
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: gems
          path: pkg
      - run: rake "gems:try_here[ruby]"
