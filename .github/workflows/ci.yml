name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - name: Cache golangci-lint, kube-apiserver and etcd
        uses: actions/cache@v4
        with:
          path: ~/.cache/machinetui
          key: tools-${{ runner.os }}-${{ hashFiles('Makefile', 'internal/testing/lab/binaries.go') }}
      - run: .ci/run
