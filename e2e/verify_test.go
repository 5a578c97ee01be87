package e2e

import (
	"regexp"
	"testing"

	"mrfs/internal/testing/testenv"
)

func TestVerify(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq 30000 > n; gzip -k n; head -c -9 n.gz > cut.gz; mrfs run -q n -o seq --out-format sequence`)
	s.want(`mrfs verify n n.gz -i seq=seq --split-size 100K --set seq.filter=percent:7`,
		"INPUT  FILES  SPLITS  RECORDS  BYTES\nmain   2      3       60000    337788\nseq    1      5       30000    198894\n")
	s.wantError(`mrfs verify n cut.gz`, 1, "cut.gz", "offset")
	s.wantError(`mrfs verify n n.gz /dev/zero`, 1, "not a regular file")
	s.wantError(`echo h > other; mrfs verify n other --combine --header repeat`, 1, "header differs")
}

func TestLongReadsShowProgressOnATerminal(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "script")
	s := newSandbox(t)
	s.sh(endlessGzip)
	for command, bar := range map[string]string{"verify": `main 0/1 .*\n[0-9.]+ [KMG]iB compared`, "splits --exact": `splits 0/1 `} {
		s.sh(waiting+`: > screen
			script -qfc "stty cols 80 rows 24; echo \$\$ > pid; exec mrfs-release $1 long.gz" screen > /dev/null &
			await grep -Pzq "$2" screen || :
			kill "$(< pid)"; wait`, command, bar)
		if screen := s.read("screen"); !regexp.MustCompile(bar).MatchString(screen) {
			t.Errorf("%s showed %q", command, screen)
		}
	}
}

func TestMetaHoldsEachSplitsExactObject(t *testing.T) {
	t.Parallel()
	newMountSandbox(t).want(`
		printf 'h\n"a\nb"\nc\n' > a.csv; gzip -k a.csv; : > empty.csv
		job=(-i plain=a.csv,empty.csv -i 'packed=a*' --split-size 4 --set packed.combine=true --header repeat --suffix .csv)
		mrfs mount mnt "${job[@]}"
		mrfs splits --json --exact "${job[@]}" | cmp - <(cat mnt/meta/{plain,packed}/split-*.json)
		sed 's/.*"start"//' mnt/meta/plain/split-00000.json
		mrfs unmount mnt`, `:0,"length":4,"from":2,"to":8}],"records":1,"size":8}`+"\n")
}
