package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"mrfs/internal/testing/conformance"
	"mrfs/internal/testing/testenv"
)

func TestConformanceThroughAMount(t *testing.T) {
	t.Parallel()
	testenv.NeedFUSE(t)
	for _, c := range conformance.Cases(t) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			c.Check(t, func(key string) ([]conformance.Split, error) {
				return newSandbox(t).withRelease().mountedSplits(conformance.DataDir(), append(c.Flags(), "--key="+key, "-i", c.Paths)...)
			})
		})
	}
}

// mountedSplits mounts a job from within dir, and reads all that it shows.
func (s *sandbox) mountedSplits(dir string, job ...string) ([]conformance.Split, error) {
	if r := s.try(`mnt=$PWD/mnt; cd "$1"; shift; mrfs mount "$mnt" "$@"`, append([]string{dir}, job...)...); r.status != 0 {
		return nil, errors.New(r.stderr)
	}
	defer s.sh(`mrfs unmount --abort mnt`)
	entries, err := os.ReadDir(s.path("mnt/in/main"))
	must(s.t, err)
	splits := make([]conformance.Split, len(entries))
	for i, entry := range entries {
		if splits[i].Data, err = os.ReadFile(s.path("mnt/in/main/" + entry.Name())); err != nil {
			return nil, err
		}
		meta, err := os.ReadFile(s.path("mnt/meta/main/" + entry.Name() + ".json"))
		must(s.t, err)
		must(s.t, json.Unmarshal(meta, &splits[i].Description))
	}
	return splits, nil
}

// Each tool gets a mount of its own, so that it is the first to open the split.
func TestToolsSeeOrdinaryFiles(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "python3", "rsync")
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.withRelease().sh(`
			seq -f 'line %g of the text' 30000 | head -c -1 > text
			gzip < text > text.gz
			sed 's/$/\r/' text > crlf
			truncate -s 65M padding.gz # makes its input a large one, whose sizes are estimates
			mkdir real
			mrfs cat text --split-size 400K --split 1 > real/plain
			mrfs cat text > real/decoded
			mrfs cat crlf --split-size 400K --split 1 > real/crlf`)
		for _, tool := range []string{
			`cat "$1"`, `cat "$1" "$1"`, `tail -n 3 "$1"`, `tail -c 5000 "$1"`, `tac "$1"`, `grep 77 "$1"`, `awk 'NR % 1000 == 1' "$1"`,
			`sort -r "$1"`, `wc -c < "$1"`, `cp -f "$1" copy; cat copy`, `rsync -I "$1" copy; cat copy`,
			`tar -Scf - "$1" | tar -xOf -`, `dd if="$1" bs=999 skip=70 count=3 status=none`,
			`/usr/bin/python3 -c 'import mmap, sys; f = open(sys.argv[1]); sys.stdout.buffer.write(mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ))' "$1"`,
		} {
			s.sh(`
				mrfs mount mnt -i plain=text -i decoded=text.gz,padding.gz -i crlf=crlf --split-size 400K --cache-size 256K
				tool() { ` + tool + `; }
				for pair in plain/split-00001 decoded/split-00000 crlf/split-00001; do
					tool "mnt/in/$pair" > got
					tool "real/${pair%/*}" | cmp - got
				done
				mrfs unmount mnt`)
		}
	})
}

func TestMeta(t *testing.T) {
	t.Parallel()
	eachUser(t, func(t *testing.T, s *sandbox) {
		s.write("a\tb", "one\ntwo\nthree\n")
		s.sh(`gzip < /etc/passwd | head -c 100 > cut.gz; mrfs mount mnt -i a='a*' -i 'bad=a*,cut.gz' --split-size 8 --set a.suffix=.txt`)
		s.want(`ls mnt/in/a mnt/meta/a`, "mnt/in/a:\nsplit-00000.txt\nsplit-00001.txt\n\nmnt/meta/a:\nsplit-00000.txt.json\nsplit-00001.txt.json\nsplits.tsv\n")
		s.want(`cat mnt/meta/a/splits.tsv`, fmt.Sprintf("name\tpath\tstart\tlength\nsplit-00000.txt\t%[1]s/a\\tb\t0\t8\nsplit-00001.txt\t%[1]s/a\\tb\t8\t6\n", s.dir))
		s.want(`stat -c %s mnt/in/a/* mnt/meta/errors; ls -l mnt/in/bad > /dev/null; grep -o '"failed":[a-z]*' mnt/meta/status.json`, "14\n0\n0\n\"failed\":false\n")
		s.want(`for change in 'rm -f' 'truncate -s 0' 'chmod 666' touch; do ! $change mnt/in/a/split-00000.txt; done 2>&1 | grep -c Read-only`, "4\n")

		if r := s.try(`cat mnt/in/bad/split-00002`); !strings.Contains(r.stderr, "Input/output error") || r.stdout != "" {
			t.Errorf("reading a cut gzip file: %+v", r)
		}
		s.want(`grep -c 'in/bad/split-00002: .*cut.gz: .*offset' mnt/meta/errors; grep -o '"failed":[a-z]*' mnt/meta/status.json`, "1\n\"failed\":true\n")
		s.wantError(`mrfs unmount mnt`, 1, "not committed", "cut.gz")
		s.want(`ls mnt`, "")
	})
}

func TestEstimatedSizes(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	s.sh(`seq 1000 | gzip > a.gz; truncate -s 65M padding.gz`)
	s.wantError(`mrfs mount mnt a.gz padding.gz`, 0, "estimate", "--exact-sizes")
	s.want(`listed() { find mnt/in/main -name '*0' -printf '%s\n'; }; test "$(listed)" -gt 3893; : < mnt/in/main/split-00000; listed; mrfs unmount mnt`, "3893\n")
	s.want(`mrfs mount mnt a.gz padding.gz --exact-sizes 2>&1; find mnt/in/main -name '*0' -printf '%s\n'; mrfs unmount mnt`, "3893\n")
}

// endlessGzip makes long.gz, which takes far longer to decode than a test waits.
const endlessGzip = `head -c 10M < <(yes) | gzip > one.gz; cat $(printf 'one.gz %.0s' {1..7000}) > long.gz; `

func TestAWaitingCallCanBeInterrupted(t *testing.T) {
	t.Parallel()
	newMountSandbox(t).want(endlessGzip+`
		mrfs-release mount mnt long.gz -o out --cache-size 1M 2> /dev/null
		for call in 'cat in/main/split-00000' 'ls records/main/split-00000' 'cat records/main/split-00000/30000000000' 'cat meta/main/split-00000.json'; do
			(cd mnt; timeout -s INT 0.2 $call) || echo $?
		done
		cat mnt/records/main/split-00000/1 mnt/meta/errors
		mrfs unmount mnt; ls out`, "124\n124\n124\n124\ny_SUCCESS\n")
}

func TestAChangedSourceIsAnError(t *testing.T) {
	t.Parallel()
	for change, cause := range map[string]string{
		`truncate -s 100 log`:        "shortened",
		`rm log`:                     "removed",
		`mv log log.1; cp log.1 log`: "replaced",
		`echo x | dd of=log bs=1 seek=5000 conv=notrunc`: "rewritten",
		`seq 5 400000 > log`:                             "rewritten",
	} {
		t.Run(change, func(t *testing.T) {
			t.Parallel()
			s := newMountSandbox(t)
			const mount = `seq 300000 > log; touch -d yesterday log; rm -rf out; mrfs mount mnt log -o out; `
			s.want(mount+change+`; ! cat mnt/in/main/split-00000; grep -c `+cause+` mnt/meta/errors`, "1\n")
			s.wantError(`mrfs unmount mnt`, 1, cause)
			s.sh(mount + `cat mnt/in/main/split-00000 > /dev/null; ` + change)
			s.wantError(`mrfs unmount mnt`, 1, cause)
			s.sh(`test ! -e out/_SUCCESS`)
		})
	}
}

func TestASourceCutMidReadGivesNoNULs(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(`
			seq 2000000 > log
			mrfs mount mnt log
			{ head -c 10 > /dev/null; truncate -s 6000001 log; cat > got || echo failed; } < mnt/in/main/split-00000
			tr -cd '\0' < got | wc -c
			mrfs unmount --abort mnt`, "failed\n0\n")
	})
}

func TestAGrowingLogIsReadToItsPlannedLength(t *testing.T) {
	t.Parallel()
	newMountSandbox(t).want(`
		printf 'one\ntwo\nthr' > log
		mrfs mount mnt log -o out --split-size 5
		printf 'ee\nfour\n' >> log
		cat mnt/in/main/*
		mrfs unmount mnt`, "one\ntwo\n")
}
