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
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26.x"
          check-latest: true
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2 # for Node, Python, PostgreSQL, llama.cpp and the Temporal CLI
      - run: .ci/run
