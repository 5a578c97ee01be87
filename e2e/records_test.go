package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
)

// showRecords prints key=value| for each record of the input main.
const showRecords = `for r in mnt/records/main/*/*; do cat "$r.key"; printf =; cat "$r"; printf '|'; done | sed "s|$PWD/||g"`

func TestRecordsHoldExactBytes(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	s.sh(`
		printf '\xef\xbb\xbfa\r\n\r\nb\tc' > text; gzip -k text; : > empty
		printf 'h\n"x\r\ny",1\n2\n' > a.csv
		printf 'E1\n at\nE2\n' > trace
		printf '\0\n\xff\r' > binary
		printf '7\t00 0a ff\n-8\t\n' | tee pairs | sed 's/\t/=/' > equals
		mrfs run -q pairs -o seq --out-format sequence --out-types int,bytes --compress zstd
		for part in 'a\nb' 'b\nc\n'; do printf $part > piece; mrfs run -q piece --format whole -o bz --if-exists append --compress bzip2; cat bz/part* >> two.bz2; rm -r bz; done`)
	for job, want := range map[string]string{
		`text --split-size 2`:                 "0=a|6=|8=b\tc|",
		`text.gz -z`:                          "0=a|6=|8=b\tc|",
		`text trace --combine --key path`:     "text=a|text=|text=b\tc|trace=E1|trace= at|trace=E2|",
		`two.bz2 --split-size 20`:             "0=a|2=bb|5=c|",
		`trace --lines 2`:                     "0=E1|3= at|7=E2|",
		`trace --record-start ^E`:             "0=E1\n at|7=E2|",
		`trace --delimiter at`:                "0=E1\n |6=\nE2\n|",
		`a.csv --header repeat --maps 2`:      "2=\"x\r\ny\",1|11=2|",
		`equals --format kv --separator =`:    "7=00 0a ff|-8=|",
		`binary --record-size 2`:              "0=\x00\n|2=\xff\r|",
		`binary empty --format whole`:         "binary=\x00\n\xff\r|empty=|",
		`text.gz --format whole --codec gzip`: "text.gz=\ufeffa\r\n\r\nb\tc|",
		`seq`:                                 "7=\x00\n\xff|-8=|",
		`seq --filter regex:-.`:               "-8=|",
		`seq --binary --filter percent:2`:     "\x00\x00\x00\x07=\x00\x00\x00\x03\x00\n\xff|",
	} {
		s.want(`shopt -s nullglob; mrfs mount mnt `+job+`; `+showRecords+`; mrfs unmount mnt`, want)
	}
}

func TestRecordsOfAnRCFile(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	s.sh(`mrfs mount mnt "$1" --split-size 3K -z`, testenv.RepoPath("testdata", "rcfile", "old-gzip.rc"))
	names, err := filepath.Glob(s.path("mnt/records/main/*/*"))
	must(t, err)
	var rows []byte
	for _, name := range names {
		row, err := os.ReadFile(name)
		must(t, err)
		rows = append(append(rows, row...), 0)
	}
	s.want(`cat mnt/in/main/*; mrfs unmount mnt`, string(rows))
	if len(names) != 400 {
		t.Errorf("%d rows, want 400", len(names))
	}
}

func TestRecordNames(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.sh(`printf 'a\nbb\n' > two; : > empty; printf 'a\n"b' > bad.csv; mrfs mount mnt two empty -i bad=bad.csv -o out`)
		s.want(`cd mnt/records/main; ls -A *; cd split-00000; cat 2 000000002 2.key 000000002.key; stat -c ' %s %a' 2`,
			"split-00000:\n000000001\n000000002\n\nsplit-00001:\nbbbb22 2 444\n")
		s.want(`cd mnt/records/main/split-00000; for name in 0 3 3.key 02 +1 -1 1.value .key 99999999999999999999; do test ! -e ./$name; done
			for change in 'rm -f 1' 'touch 3' 'truncate -s 0 1'; do $change || :; done 2>&1 | grep -c Read-only; cat ../../../meta/errors`, "3\n")
		s.want(`cd mnt/records/bad/split-00000; cat 1; ls 2>&1 | grep -c Input/output || :; grep -c 'records/bad/split-00000: .*never closed' ../../../meta/errors`, "a1\n1\n")
		s.wantError(`mrfs unmount mnt`, 1, "not committed", "never closed")
	})
}

// serverMiB is a line of the status of mnt's server, such as VmHWM.
func (s *sandbox) serverMiB(field string) int {
	s.t.Helper()
	kib, err := strconv.Atoi(strings.TrimSpace(s.sh(`awk '/^` + field + `:/ { print $2 }' /proc/` + serverPID + `/status`)))
	must(s.t, err)
	return kib >> 10
}

func TestAMillionRecordsTakeLittleMemory(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	s.sh(`seq 1000000 > n; mrfs-release mount mnt n`)
	dir, err := os.Open(s.path("mnt/records/main/split-00000"))
	must(t, err)
	names, err := dir.Readdirnames(0)
	must(t, dir.Close())
	must(t, err)
	for i := 0; i < 1_000_000; i += 99_991 {
		if data, err := os.ReadFile(dir.Name() + "/" + names[i]); err != nil || string(data) != fmt.Sprint(i+1) {
			t.Fatalf("%s holds %q, %v", names[i], data, err)
		}
	}
	if peak := s.serverMiB("VmHWM"); len(names) != 1_000_000 || peak > 80 {
		t.Errorf("%d names took %d MiB", len(names), peak)
	}
	s.sh(`mrfs unmount mnt`)
}
