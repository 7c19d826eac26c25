version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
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
    # Imports point one way. Each layer names what it may import of this module.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["**/internal/jsontree/**", "**/internal/guard/**", "**/internal/names/**", "**/internal/credential/**", "**/internal/outline/**", "!$test"]
          deny: &upward [{pkg: github.com/toolreg/toolreg, desc: "imports point down; see docs/architecture.md"}]
          allow:
            - github.com/toolreg/toolreg/internal/lazyregexp
        text:
          list-mode: lax
          files: ["**/internal/sanitize/scrub/**", "**/internal/sanitize/cut/**", "**/internal/suggest/**", "**/internal/lost/**", "!$test"]
          deny: *upward
          allow:
            - github.com/toolreg/toolreg/internal/jsontree
            - github.com/toolreg/toolreg/internal/guard
            - github.com/toolreg/toolreg/internal/names
            - github.com/toolreg/toolreg/internal/credential
            - github.com/toolreg/toolreg/internal/lazyregexp
            - github.com/toolreg/toolreg/internal/outline
            - github.com/toolreg/toolreg/internal/sanitize/scrub
        schemas:
          list-mode: lax
          files: ["**/internal/schema/**", "!$test"]
          deny: *upward
          allow:
            - github.com/toolreg/toolreg/internal/jsontree
            - github.com/toolreg/toolreg/internal/guard
            - github.com/toolreg/toolreg/internal/names
            - github.com/toolreg/toolreg/internal/credential
            - github.com/toolreg/toolreg/internal/sanitize/scrub
            - github.com/toolreg/toolreg/internal/suggest
            - github.com/toolreg/toolreg/internal/schema
        calls:
          list-mode: lax
          files: ["**/internal/args/**", "**/internal/tooltag/**", "**/internal/sanitize/parts/**", "**/internal/sanitize/writeback/**", "**/internal/journal/**", "**/internal/search/**", "**/internal/condition/**", "**/internal/conversation/**", "**/internal/paging/**", "!$test"]
          deny: *upward
          allow:
            - github.com/toolreg/toolreg/internal/journal
            - github.com/toolreg/toolreg/internal/outline
            - github.com/toolreg/toolreg/internal/sanitize/cut
            - github.com/toolreg/toolreg/internal/lazyregexp
            - github.com/toolreg/toolreg/internal/jsontree
            - github.com/toolreg/toolreg/internal/guard
            - github.com/toolreg/toolreg/internal/names
            - github.com/toolreg/toolreg/internal/credential
            - github.com/toolreg/toolreg/internal/sanitize/scrub
            - github.com/toolreg/toolreg/internal/suggest
            - github.com/toolreg/toolreg/internal/schema
        providers:
          list-mode: lax
          files: ["**/internal/provider/**", "!$test"]
          deny: *upward
          allow:
            - github.com/toolreg/toolreg/internal/jsontree
            - github.com/toolreg/toolreg/internal/guard
            - github.com/toolreg/toolreg/internal/names
            - github.com/toolreg/toolreg/internal/credential
            - github.com/toolreg/toolreg/internal/sanitize
            - github.com/toolreg/toolreg/internal/schema
            - github.com/toolreg/toolreg/internal/provider
        mcp:
          list-mode: lax
          files: ["**/internal/mcp/**", "!$test"]
          deny: *upward
          allow:
            - github.com/toolreg/toolreg/internal/jsontree
            - github.com/toolreg/toolreg/internal/guard
            - github.com/toolreg/toolreg/internal/names
            - github.com/toolreg/toolreg/internal/credential
            - github.com/toolreg/toolreg/internal/sanitize
            - github.com/toolreg/toolreg/internal/schema
            - github.com/toolreg/toolreg/internal/mcp
        openapi:
          list-mode: lax
          files: ["**/openapi/**", "!**/examples/**", "!$test"]
          deny: [{pkg: github.com/toolreg/toolreg/internal, desc: "openapi uses only what any user could"}]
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
