name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        targets: [lint check-generated, test, conformance, mutation]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - run: make ${{ matrix.targets }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: out-${{ strategy.job-index }}
          path: out/
          if-no-files-found: ignore
