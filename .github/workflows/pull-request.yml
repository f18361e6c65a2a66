name: Pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # Debian 12 has every release of LLVM that the tests replay.
    container: rust:1.95-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            /usr/local/cargo/registry
            target
          key: check-${{ hashFiles('Cargo.lock') }}
      - run: git config --global --add safe.directory "$PWD" && rustup component add clippy rustfmt
      - run: .ci/run
      - name: Fuzz the built-in passes
        run: cargo run --release -- fuzz --time 2m --corpus findings --known corpus
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: findings
          path: findings
          if-no-files-found: ignore
