version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  exclusions:
    presets:
      - std-error-handling
  settings:
    depguard:
      rules:
        fuse:
          files: ["$all", "!**/fsnode/**"]
          deny:
            - { pkg: github.com/hanwen/go-fuse, desc: only fsnode speaks FUSE }
        startup:
          files: ["$all"]
          deny:
            - { pkg: charm.land/lipgloss, desc: "to import it makes every command that starts in tmux run tmux info" }
        top:
          files: ["**/fsnode/**", "**/split/**", "**/reader/**", "**/outputs/**", "**/store/**", "!$test"]
          deny:
            - { pkg: mrfs/internal/cli/job, desc: the option table is on top }
            - { pkg: mrfs/internal/mapreduce/runner, desc: the runner is on top }
            - { pkg: mrfs/internal/mapreduce/engine, desc: engines are on top }
        sides:
          files: ["**/split/**", "**/outputs/**", "!$test"]
          deny:
            - { pkg: mrfs/fsnode, desc: the core works without a mount }
            - { pkg: mrfs/split, desc: inputs and outputs do not know each other }
            - { pkg: mrfs/outputs, desc: inputs and outputs do not know each other }
        bottom:
          files: ["**/reader/**", "**/store/**", "**/internal/codec/**", "**/internal/format/container/**", "**/internal/format/seqfile/**", "**/internal/format/rcfile/**", "!$test"]
          deny:
            - { pkg: mrfs/fsnode, desc: imports never point back }
            - { pkg: mrfs/split, desc: imports never point back }
            - { pkg: mrfs/outputs, desc: imports never point back }
            - { pkg: mrfs/reader, desc: imports never point back }

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
