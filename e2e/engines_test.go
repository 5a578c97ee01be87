package e2e

import (
	"os"
	"strings"
	"testing"

	"mrfs/internal/testenv"
)

// A cluster is an engine that must do just what the local one does.
type cluster struct {
	engine string
	// need returns a sandbox whose scripts can reach the cluster.
	need func(*testing.T) *sandbox
	// Scripts get these functions, for a cluster that keeps its data elsewhere:
	// `share DIR` prints where the nodes find DIR, and `fetch DIR` brings it back.
	functions string
}

const sharedFileSystem = `share() { echo "$PWD/$1"; }; fetch() { :; };`

var clusters = []cluster{
	{"slurm", newSlurmSandbox, sharedFileSystem},
}

func newSlurmSandbox(t *testing.T) *sandbox {
	t.Helper()
	if os.Getenv("MRFS_SLURM_DIR") == "" {
		testenv.Missing(t, `no test cluster; eval "$(scripts/slurm.sh start)"`)
	}
	return newSandbox(t)
}

// Each job reads $data/in and writes under $data/out.
var engineJobs = map[string]string{
	"map only, named and routed outputs": `run $data/in/text --split-size 40K -o $data/out/main -o long=$data/out/long \
		-o routed=$data/out/routed --set routed.route='size={key}/{task}' --set long.compress=gzip --map 'awk "
			NF > 7 { print > \"$MRFS_OUT/long/lines\" } { print NF \"\\t\" \$0 > \"$MRFS_OUT/routed/all\"; print \$1 }"'`,
	"shuffle, shipped file and counters": `run $data/in/text $data/in/text.gz --split-size 60K --reducers 3 --memory 1M -o $data/out \
		--out-format sequence --out-types text,long --file lib/words --map ./words --reduce :sum`,
	"join of two inputs, combiner, retry": `run -i a=$data/in/t.csv --set a.header=drop --set a.split-size=1K --set a.map='tr "\n" " " | tr -s " ," "\n"' \
		-i b=$data/in/text --set b.map='[ $MRFS_ATTEMPT = 1 ] && cut -d" " -f1' --retries 1 --combiner uniq --reduce uniq --reducers 2 -o $data/out`,
	"CSV by a column": `run $data/in/t.csv --header repeat --split-size 1K -o $data/out --route '{key}.csv' --route-by kind --out-header input`,
}

// runOn returns a job's files, their checksums and its counters.
func runOn(s *sandbox, c cluster, job string) string {
	s.t.Helper()
	s.write("data/in/text", words(5000))
	s.write("lib/words", "#!/bin/sh\necho reporter:counter:test,tasks,1 >&2\nawk '{ for (i = 1; i <= NF; i++) print $i \"\\t1\" }'\n")
	return s.sh(c.functions+`chmod +x lib/words; gzip -k data/in/text
		seq 200 | awk 'BEGIN { print "id,kind,note" } { print $1 ",k" $1 % 3 ",\"a\nb\"" }' > data/in/t.csv
		data=$(share data) engine=$1
		run() { mrfs run --engine $engine "$@" 2> log || { cat log >&2; false; }; }
		`+job+`
		fetch data; grep ^counter log | xargs || true; ls -A "$TMPDIR"; ls -A
		cd data/out; find . -type f ! -name .manifest.json | sort | while read -r file; do
			echo "$file $(case $file in */part-r-*) mrfs cat "$file";; *) cat "$file";; esac | cksum)" # a SequenceFile's sync mark is random
		done`, c.engine)
}

func TestEnginesAgree(t *testing.T) {
	for _, c := range clusters {
		for name, job := range engineJobs {
			t.Run(c.engine+"/"+name, func(t *testing.T) {
				got := runOn(c.need(t), c, job)
				want := runOn(newSandbox(t), cluster{engine: "local", functions: sharedFileSystem}, job)
				if got != want || strings.Count(want, "\n./") < 3 || !strings.Contains(want, "_SUCCESS") {
					t.Errorf("%s wrote\n%s\nlocal wrote\n%s", c.engine, got, want)
				}
			})
		}
	}
}

func TestEnginesReportFailures(t *testing.T) {
	for _, c := range clusters {
		t.Run(c.engine, func(t *testing.T) {
			r := c.need(t).try(c.functions+`mkdir data; echo a > data/in; data=$(share data)
				mrfs run --engine $1 $data/in -o $data/out --retries 1 --map 'echo why >&2; exit 3' || { fetch data; ls data; exit 1; }`, c.engine)
			for _, want := range []string{"m-00000: why\nmrfs: task m-00000", "/in, bytes 0-2", "after 2 attempts: exit status 3"} {
				if r.status != 1 || r.stdout != "in\n" || !strings.Contains(r.stderr, want) {
					t.Errorf("no %q in %+v", want, r)
				}
			}
		})
	}
}
