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
        all:
          files: ["$all"]
          deny:
            - { pkg: charm.land/lipgloss, desc: "to import it makes every command that starts in tmux run tmux info" }
        # What each package may import. Before you add to a list, see the layers in docs/architecture.md:
        # imports point down, split and outputs do not know each other, and only fsnode speaks FUSE.
        cmd/mrfs:
          files: ["**/cmd/mrfs/*.go", "!$test"]
          allow: [$gostd, mrfs/fsnode$, mrfs/internal/base/identity$, mrfs/internal/base/interrupt$, mrfs/internal/base/warning$,
            mrfs/internal/cli/inspect$, mrfs/internal/cli/job$, mrfs/internal/cli/printable$, mrfs/internal/cli/progress$,
            mrfs/internal/cli/verify$, mrfs/internal/format/dialect$, mrfs/internal/format/rows$, mrfs/internal/input/pipes$,
            mrfs/internal/mapreduce/runner$, mrfs/internal/mapreduce/streaming$, mrfs/internal/mount/control$,
            mrfs/internal/mount/mapdir$, mrfs/internal/output/encode$, mrfs/internal/output/rerun$, mrfs/internal/output/route$,
            mrfs/outputs$, mrfs/reader$, mrfs/split$, mrfs/store$, mrfs/store/hdfs$, mrfs/store/s3$, github.com/dustin/go-humanize,
            github.com/spf13/cobra, github.com/spf13/pflag, golang.org/x/sync, golang.org/x/sys, golang.org/x/term]
        fsnode:
          files: ["**/fsnode/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/cli/printable$, mrfs/internal/mount/cache$, mrfs/internal/mount/records$,
            mrfs/internal/output/tree$, mrfs/outputs$, mrfs/reader$, mrfs/split$, mrfs/store$, github.com/hanwen/go-fuse/v2,
            golang.org/x/sys]
        internal/base/ctxio:
          files: ["**/internal/base/ctxio/*.go", "!$test"]
          allow: [$gostd]
        internal/base/host:
          files: ["**/internal/base/host/*.go", "!$test"]
          allow: [$gostd, golang.org/x/sys]
        internal/base/identity:
          files: ["**/internal/base/identity/*.go", "!$test"]
          allow: [$gostd]
        internal/base/interrupt:
          files: ["**/internal/base/interrupt/*.go", "!$test"]
          allow: [$gostd]
        internal/base/offheap:
          files: ["**/internal/base/offheap/*.go", "!$test"]
          allow: [$gostd, golang.org/x/sys]
        internal/base/versioned:
          files: ["**/internal/base/versioned/*.go", "!$test"]
          allow: [$gostd]
        internal/base/warning:
          files: ["**/internal/base/warning/*.go", "!$test"]
          allow: [$gostd]
        internal/cli/inspect:
          files: ["**/internal/cli/inspect/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/cli/job$, mrfs/internal/cli/printable$, mrfs/internal/codec$, mrfs/reader$, mrfs/split$,
            mrfs/store$, charm.land/bubbletea/v2, github.com/charmbracelet/colorprofile, github.com/charmbracelet/x/ansi,
            github.com/dustin/go-humanize]
        internal/cli/job:
          files: ["**/internal/cli/job/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/codec$, mrfs/internal/input/ledger$, mrfs/internal/mapreduce/runner$,
            mrfs/internal/mapreduce/shuffle$, mrfs/internal/output/commit$, mrfs/internal/output/encode$, mrfs/outputs$, mrfs/reader$,
            mrfs/split$, mrfs/store$, github.com/dustin/go-humanize, github.com/pelletier/go-toml/v2, github.com/spf13/pflag,
            golang.org/x/text]
        internal/cli/printable:
          files: ["**/internal/cli/printable/*.go", "!$test"]
          allow: [$gostd]
        internal/cli/progress:
          files: ["**/internal/cli/progress/*.go", "!$test"]
          allow: [$gostd, github.com/mattn/go-runewidth, github.com/vbauerster/mpb/v8, golang.org/x/term]
        internal/cli/verify:
          files: ["**/internal/cli/verify/*.go", "!$test"]
          allow: [$gostd, mrfs/reader$, mrfs/split$, golang.org/x/sync]
        internal/codec:
          files: ["**/internal/codec/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/codec/indexcache$, github.com/dsnet/compress, github.com/klauspost/compress,
            github.com/mikelolasagasti/xz, github.com/pierrec/lz4/v4]
        internal/codec/indexcache:
          files: ["**/internal/codec/indexcache/*.go", "!$test"]
          allow: [$gostd]
        internal/format/archive:
          files: ["**/internal/format/archive/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/codec$, github.com/klauspost/compress]
        internal/format/avro:
          files: ["**/internal/format/avro/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/codec$, mrfs/internal/format/container$, mrfs/internal/format/rows$,
            github.com/klauspost/compress]
        internal/format/container:
          files: ["**/internal/format/container/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/codec$]
        internal/format/dialect:
          files: ["**/internal/format/dialect/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/offheap$]
        internal/format/parquet:
          files: ["**/internal/format/parquet/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/codec$, mrfs/internal/format/container$, mrfs/internal/format/rows$, github.com/anchore/go-lzo,
            github.com/andybalholm/brotli, github.com/klauspost/compress, github.com/parquet-go/bitpack,
            github.com/parquet-go/parquet-go, github.com/pierrec/lz4/v4]
        internal/format/rcfile:
          files: ["**/internal/format/rcfile/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/codec$, mrfs/internal/format/container$]
        internal/format/rows:
          files: ["**/internal/format/rows/*.go", "!$test"]
          allow: [$gostd]
        internal/format/seqfile:
          files: ["**/internal/format/seqfile/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/codec$, mrfs/internal/format/container$]
        internal/hadoop/globlist:
          files: ["**/internal/hadoop/globlist/*.go", "!$test"]
          allow: [$gostd]
        internal/hadoop/xmlconf:
          files: ["**/internal/hadoop/xmlconf/*.go", "!$test"]
          allow: [$gostd, golang.org/x/net]
        internal/input/ledger:
          files: ["**/internal/input/ledger/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/host$, mrfs/internal/base/versioned$, mrfs/store$]
        internal/input/pipes:
          files: ["**/internal/input/pipes/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/warning$, mrfs/internal/codec$, mrfs/internal/format/archive$,
            mrfs/internal/format/dialect$, mrfs/internal/hadoop/globlist$, mrfs/internal/output/spool$, mrfs/reader$, mrfs/split$,
            mrfs/store$, golang.org/x/sys]
        internal/input/readahead:
          files: ["**/internal/input/readahead/*.go", "!$test"]
          allow: [$gostd]
        internal/mapreduce/engine:
          files: ["**/internal/mapreduce/engine/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/hadoop/xmlconf$, mrfs/store$, golang.org/x/sync]
        internal/mapreduce/runner:
          files: ["**/internal/mapreduce/runner/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/ctxio$, mrfs/internal/base/identity$, mrfs/internal/base/versioned$,
            mrfs/internal/base/warning$, mrfs/internal/cli/printable$, mrfs/internal/cli/progress$, mrfs/internal/format/dialect$,
            mrfs/internal/input/pipes$, mrfs/internal/mapreduce/engine$, mrfs/internal/mapreduce/shell$,
            mrfs/internal/mapreduce/shuffle$, mrfs/internal/output/commit$, mrfs/internal/output/rerun$, mrfs/internal/output/result$,
            mrfs/internal/output/route$, mrfs/internal/output/spool$, mrfs/outputs$, mrfs/reader$, mrfs/split$, mrfs/store$,
            github.com/dustin/go-humanize, golang.org/x/sync, golang.org/x/sys]
        internal/mapreduce/shell:
          files: ["**/internal/mapreduce/shell/*.go", "!$test"]
          allow: [$gostd, golang.org/x/sys, mvdan.cc/sh/v3]
        internal/mapreduce/shuffle:
          files: ["**/internal/mapreduce/shuffle/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/identity$, mrfs/internal/base/offheap$, mrfs/internal/base/warning$,
            mrfs/internal/cli/printable$, mrfs/internal/format/dialect$, mrfs/store$, golang.org/x/sync, golang.org/x/sys,
            golang.org/x/text]
        internal/mapreduce/streaming:
          files: ["**/internal/mapreduce/streaming/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/cli/job$, mrfs/internal/codec$, mrfs/internal/hadoop/globlist$, mrfs/internal/hadoop/xmlconf$,
            mrfs/internal/mapreduce/runner$, mrfs/internal/mapreduce/shuffle$, mrfs/internal/mapreduce/streaming/protocol$,
            mrfs/outputs$, mrfs/reader$, mrfs/split$, mrfs/store$]
        internal/mapreduce/streaming/protocol:
          files: ["**/internal/mapreduce/streaming/protocol/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/identity$, mrfs/split$]
        internal/mount/cache:
          files: ["**/internal/mount/cache/*.go", "!$test"]
          allow: [$gostd, golang.org/x/sys]
        internal/mount/control:
          files: ["**/internal/mount/control/*.go", "!$test"]
          allow: [$gostd, mrfs/store$, github.com/moby/sys/mountinfo, golang.org/x/sys]
        internal/mount/mapdir:
          files: ["**/internal/mount/mapdir/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/warning$, mrfs/internal/mapreduce/shell$, mrfs/internal/mapreduce/shuffle$,
            mrfs/internal/output/spool$, mrfs/outputs$, mrfs/store$]
        internal/mount/records:
          files: ["**/internal/mount/records/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/mount/cache$, mrfs/reader$, mrfs/split$, mrfs/store$]
        internal/output/commit:
          files: ["**/internal/output/commit/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/ctxio$, mrfs/internal/base/interrupt$, mrfs/internal/base/versioned$,
            mrfs/internal/base/warning$, mrfs/internal/format/dialect$, mrfs/internal/input/ledger$, mrfs/internal/output/encode$,
            mrfs/internal/output/result$, mrfs/internal/output/route$, mrfs/internal/output/spool$, mrfs/store$,
            github.com/cenkalti/backoff/v5, golang.org/x/sync, golang.org/x/sys]
        internal/output/encode:
          files: ["**/internal/output/encode/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/identity$, mrfs/internal/codec$, mrfs/internal/format/dialect$,
            mrfs/internal/format/parquet$, mrfs/internal/format/rows$, mrfs/internal/format/seqfile$, mrfs/internal/output/route$]
        internal/output/rerun:
          files: ["**/internal/output/rerun/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/host$, mrfs/internal/base/identity$, mrfs/internal/base/versioned$, mrfs/outputs$,
            mrfs/split$, mrfs/store$]
        internal/output/result:
          files: ["**/internal/output/result/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/format/dialect$, mrfs/store$]
        internal/output/route:
          files: ["**/internal/output/route/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/offheap$, mrfs/internal/format/dialect$, mrfs/internal/output/spool$, mrfs/store$,
            golang.org/x/sync]
        internal/output/spool:
          files: ["**/internal/output/spool/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/host$, mrfs/store$, golang.org/x/sys]
        internal/output/tree:
          files: ["**/internal/output/tree/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/output/commit$, mrfs/internal/output/encode$, mrfs/internal/output/result$,
            mrfs/internal/output/spool$, mrfs/store$, golang.org/x/sys]
        internal/testing/conformance:
          files: ["**/internal/testing/conformance/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/testing/storetest$, mrfs/internal/testing/testenv$, mrfs/reader$, mrfs/split$, mrfs/store$]
        internal/testing/faultstore:
          files: ["**/internal/testing/faultstore/*.go", "!$test"]
          allow: [$gostd, mrfs/store$]
        internal/testing/hadooptest:
          files: ["**/internal/testing/hadooptest/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/testing/testenv$, golang.org/x/sys]
        internal/testing/rowtest:
          files: ["**/internal/testing/rowtest/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/testing/testenv$]
        internal/testing/s3test:
          files: ["**/internal/testing/s3test/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/testing/testenv$, github.com/aws/aws-sdk-go-v2]
        internal/testing/slowproxy:
          files: ["**/internal/testing/slowproxy/*.go", "!$test"]
          allow: [$gostd]
        internal/testing/storetest:
          files: ["**/internal/testing/storetest/*.go", "!$test"]
          allow: [$gostd, mrfs/store$]
        internal/testing/testenv:
          files: ["**/internal/testing/testenv/*.go", "!$test"]
          allow: [$gostd, golang.org/x/sys]
        outputs:
          files: ["**/outputs/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/identity$, mrfs/internal/base/warning$, mrfs/internal/format/dialect$,
            mrfs/internal/output/commit$, mrfs/internal/output/encode$, mrfs/internal/output/result$, mrfs/internal/output/route$,
            mrfs/internal/output/spool$, mrfs/internal/output/tree$, mrfs/store$]
        reader:
          files: ["**/reader/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/identity$, mrfs/internal/base/warning$, mrfs/internal/codec$,
            mrfs/internal/codec/indexcache$, mrfs/internal/format/avro$, mrfs/internal/format/container$,
            mrfs/internal/format/dialect$, mrfs/internal/format/parquet$, mrfs/internal/format/rcfile$, mrfs/internal/format/rows$,
            mrfs/internal/format/seqfile$, mrfs/internal/mapreduce/shell$, golang.org/x/text]
        split:
          files: ["**/split/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/host$, mrfs/internal/base/warning$, mrfs/internal/format/archive$,
            mrfs/internal/hadoop/globlist$, mrfs/internal/input/ledger$, mrfs/internal/output/result$, mrfs/reader$, mrfs/store$,
            github.com/bmatcuk/doublestar/v4, golang.org/x/sync]
        store:
          files: ["**/store/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/base/host$, golang.org/x/sys]
        store/hdfs:
          files: ["**/store/hdfs/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/format/container$, mrfs/internal/hadoop/xmlconf$, mrfs/internal/input/readahead$, mrfs/store$,
            github.com/cenkalti/backoff/v5, github.com/colinmarc/hdfs/v2, github.com/jcmturner/gokrb5/v8, google.golang.org/protobuf]
        store/s3:
          files: ["**/store/s3/*.go", "!$test"]
          allow: [$gostd, mrfs/internal/input/readahead$, mrfs/store$, github.com/aws/aws-sdk-go-v2, github.com/aws/smithy-go,
            github.com/cenkalti/backoff/v5, golang.org/x/sync]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
