name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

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
      # The runner has helm. Without promtool the tests of the alert rules would be skipped.
      - if: matrix.targets == 'test'
        run: sudo apt-get update -qq && sudo apt-get install -qq prometheus
      - run: make ${{ matrix.targets }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: out-${{ strategy.job-index }}
          path: out/
          if-no-files-found: ignore

  kubernetes:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        command:
          - conformance ARGS=--kubernetes-version=1.35
          - conformance ARGS=--kubernetes-version=1.36
          - conformance ARGS=--kubernetes-version=1.37
          - conformance-kind
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - run: make ${{ matrix.command }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: kubernetes-${{ strategy.job-index }}
          path: out/
          if-no-files-found: ignore
