version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test:
        begin: false
      benchmark:
        begin: false
  exclusions:
    rules:
      # These assert an error, and return it in case a test has more to ask.
      - linters: [errcheck]
        path: _test\.go
        source: ^\s*testkit\.(Failure|Refused|Rejected)\(
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
