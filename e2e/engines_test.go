package e2e

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"mrfs/internal/testing/hadooptest"
	"mrfs/store"
	"mrfs/store/hdfs"
)

// A cluster is an engine that must do just what the local one does.
type cluster struct {
	engine string
	onHDFS bool
	// slow says that each job takes many seconds, so only the main ones always run.
	slow bool
	// absentQueue is an --engine-arg that names a queue which does not exist.
	absentQueue string
	// jobID is a command by which a task prints its job's ID, and cancelled one
	// that succeeds if the job in the file "job" was cancelled.
	jobID, cancelled string
}

// A clusterSandbox gives scripts $ENGINE, and $DATA, a directory that the nodes see.
type clusterSandbox struct {
	*sandbox
	store store.Store
	data  string
}

func (c cluster) sandbox(t *testing.T) clusterSandbox {
	t.Helper()
	s := clusterSandbox{sandbox: newSandboxIn(t, sharedDir), store: store.Local{}}
	if sharedDir != "" {
		must(t, os.Chmod(s.dir, 0o777)) // for containers, which run as another user
		s.env = append(s.env, "TMPDIR="+t.TempDir())
	}
	if c.slow {
		s.withRelease() // a smaller binary to ship
	}
	if s.data = s.path("data"); c.onHDFS {
		hadooptest.Need(t)
		s.store, s.data = hdfs.New(), "hdfs://"+hadooptest.Path()
	}
	var err error
	s.data, err = s.store.Resolve(s.data)
	must(t, err)
	must(t, s.store.Mkdir(s.data))
	s.env = append(s.env, "ENGINE="+c.engine, "DATA="+s.data)
	return s
}

func (s clusterSandbox) put(name, text string) {
	s.t.Helper()
	must(s.t, store.WriteFile(s.store, store.Join(s.data, name), []byte(text)))
}

// tree returns what is under a directory of $DATA. A directory's name ends in a slash.
func (s clusterSandbox) tree(dir string) map[string]string {
	s.t.Helper()
	entries, err := s.store.List(store.Join(s.data, dir))
	must(s.t, err)
	files := map[string]string{}
	for _, entry := range entries {
		name := path.Join(dir, path.Base(entry.Path))
		if entry.IsDir {
			files[name+"/"] = ""
			maps.Copy(files, s.tree(name))
			continue
		}
		data, err := store.ReadFile(s.store, entry.Path)
		must(s.t, err)
		switch files[name] = string(data); {
		case path.Base(name) == ".manifest.json": // names the inputs
			files[name] = ""
		case strings.HasPrefix(files[name], "SEQ"): // has a random sync mark
			files[name] = s.sh(`mrfs-release cat "$1"`, entry.Path)
		}
	}
	return files
}

func (s clusterSandbox) wantFiles(names ...string) {
	s.t.Helper()
	if got := slices.Sorted(maps.Keys(s.tree(""))); !slices.Equal(got, names) {
		s.t.Errorf("got the files %q, want %q", got, names)
	}
}

// An engineJob writes under $DATA/out. Its result must have the file or line in expect.
type engineJob struct {
	name, script, expect string
	main                 bool
}

var engineJobs = []engineJob{
	{"shuffle, named and routed outputs, file, counters", `run $DATA/text --maps 2 --reducers 2 --memory 1M \
		-o $DATA/out/main --set main.out-format=sequence --set main.out-types=text,long \
		-o long=$DATA/out/long --set long.compress=gzip -o routed=$DATA/out/routed --set routed.route='size={key}/{task}' \
		--file lib/words --map 'awk "NF > 7 { print > \"$MRFS_OUT/long/lines\" } 1" | ./words' \
		--reduce 'cut -f1 | uniq -c | awk "{ print length(\$2) \"\\t\" \$2 > \"$MRFS_OUT/routed/all\"; print \$2 \"\\t\" \$1 }"'`,
		"out/routed/size=3/r-00001", true},
	{"streaming", `mrfs streaming --engine $ENGINE -fs file:/// -D mapreduce.job.maps=1 -input $DATA/text -output $DATA/out -reducer NONE \
		-files lib/words -cmdenv A=b -mapper 'sh -c "./words; echo $A $mapreduce_task_partition $mapreduce_job_maps"' 2> log`,
		"out/part-00000", false},
	{"two inputs, combiner, retry", `run -i a=$DATA/t.csv --set a.header=drop --set a.split-size=2K --set a.map='tr "\n" " " | tr -s " ," "\n"' \
		-i b=$DATA/text --set b.map='[ $MRFS_ATTEMPT = 1 ] && cut -d" " -f1' --retries 1 --combiner uniq --reduce :count --reducers 2 -o $DATA/out`,
		"out/part-r-00001", false},
	{"a table in total order", `run $DATA/t.csv --table --split-size 2K --map cat --key-by kind --total-order --reducers 2 -o $DATA/out`,
		"out/part-r-00001.csv", false},
	{"CSV by a column", `run $DATA/t.csv --header repeat --split-size 1K -o $DATA/out --route '{key}.csv' --route-by kind --out-header input`,
		"out/k2.csv", false},
	{"a bad record", `seq 99 | run - --maps 2 --retries 0 --skip-bad 1 --map 'awk "/^70/ { exit 1 } 1"'; grep -c 'line 70' log`, "stdout", false},
	{"a pipe", `seq 900 | gzip | run - --split-size 2K --map 'wc -l' -o $DATA/out`, "out/part-m-00001", false},
	{"to stdout", `run $DATA/t.csv --header repeat --lines 40 -j 1`, "stdout", false},
}

// resultOn returns the job's files, and as further ones its stdout, its counters and what it left behind.
func (j engineJob) resultOn(t *testing.T, c cluster) map[string]string {
	t.Helper()
	s := c.sandbox(t)
	s.put("text", words(5000))
	s.put("t.csv", s.sh(`seq 200 | awk 'BEGIN { print "id,kind,note" } { print $1 ",k" $1 % 3 ",\"a\nb\"" }'`))
	s.write("lib/words", "#!/bin/sh\necho reporter:counter:test,tasks,1 >&2\nawk '{ for (i = 1; i <= NF; i++) print $i \"\\t1\" }'\n")
	r := s.try(`chmod +x lib/words; run() { mrfs run --engine $ENGINE "$@" 2> log; }; ` + j.script)
	if r.status != 0 {
		t.Fatalf("%s: %+v\n%s", c.engine, r, s.read("log"))
	}
	files := s.tree("")
	if r.stdout != "" {
		files["stdout"] = r.stdout
	}
	files["counters"] = s.sh(`awk '$1 == "counter" { print $2, $3 }' log`)
	files["left behind"] = s.sh(`ls -A "$TMPDIR"; ls -A -I data`)
	return files
}

func (j engineJob) compare(t *testing.T, c cluster) {
	got, want := j.resultOn(t, c), j.resultOn(t, cluster{engine: "local"})
	if want[j.expect] == "" {
		t.Errorf("no %s in %q", j.expect, slices.Sorted(maps.Keys(want)))
	}
	if !maps.Equal(got, want) {
		t.Errorf("%s wrote\n%.60q\nlocal wrote\n%.60q", c.engine, got, want)
	}
}

// suite is what every cluster must pass.
func (c cluster) suite(t *testing.T) {
	run := func(name string, main bool, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			if c.slow && !main {
				hadooptest.Slow(t)
			}
			test(t)
		})
	}
	for _, job := range engineJobs {
		run("same as local: "+job.name, job.main, func(t *testing.T) { job.compare(t, c) })
	}
	run("failure", true, c.testFailure)
	run("absent queue", true, c.testAbsentQueue)
	run("interrupted", true, func(t *testing.T) { c.testSignal(t, "INT") })
	run("runner killed", false, func(t *testing.T) { c.testSignal(t, "KILL") })
	run("worker killed", false, c.testWorkerKilled)
	run("a busy worker delays no other", false, c.testWorkersAsk)
	run("speculation", false, c.testSpeculation)
}

func (c cluster) withInput(t *testing.T) clusterSandbox {
	s := c.sandbox(t)
	s.put("in", "a\n")
	return s
}

func (c cluster) testFailure(t *testing.T) {
	s := c.withInput(t)
	r := s.try(`mrfs run --engine $ENGINE $DATA/in -o $DATA/out --retries 0 --map 'hostname > host; echo why >&2; exit 3'`)
	host := strings.TrimSpace(s.read("host"))
	if want := "m-00000: why\nmrfs: task m-00000 (" + s.data + "/in, bytes 0-2) failed on " + host + ": exit status 3; replay"; r.status != 1 || !strings.Contains(r.stderr, want) {
		t.Errorf("got %+v, want %q", r, want)
	}
	s.wantFiles("in")
}

func (c cluster) testAbsentQueue(t *testing.T) {
	s := c.withInput(t)
	s.wantError(`mrfs run --engine $ENGINE $DATA/in -o $DATA/out --engine-arg=`+c.absentQueue, 1, "absent")
	s.wantFiles("in")
}

func (c cluster) testSignal(t *testing.T, signal string) {
	s := c.withInput(t)
	s.sh(waiting + `mrfs run --engine $ENGINE $DATA/in -o $DATA/out --map '` + c.jobID + ` > job; echo $$ > pids; sleep 600' &
		until [ -s pids ]; do kill -0 $!; sleep 0.1; done
		kill -` + signal + ` $!; if wait $!; then exit 1; fi
		cancelled() { ` + c.cancelled + `; }
		await gone pids; await cancelled`)
	if signal == "INT" {
		s.wantFiles("in")
	} else if _, published := s.tree("")["out/_SUCCESS"]; published {
		t.Error("a killed job left _SUCCESS")
	}
}

func (c cluster) testWorkerKilled(t *testing.T) {
	s := c.withInput(t)
	r := s.try(`mrfs run -q --engine $ENGINE $DATA/in -o $DATA/out --map 'cat; [ $MRFS_ATTEMPT != 0 ] || kill -KILL $PPID'`)
	if r.status != 0 || !strings.Contains(r.stderr, "workers were lost") || s.tree("out")["out/part-m-00000"] != "a\n" {
		t.Errorf("got %+v and %q", r, s.tree(""))
	}
	s.wantFiles("in", "out/", "out/.manifest.json", "out/_SUCCESS", "out/part-m-00000")
}

// The first task outlasts all others, of which one must be tried twice.
func (c cluster) testWorkersAsk(t *testing.T) {
	s := c.sandbox(t)
	s.put("in", "1\n2\n3\n4\n5\n6\n7\n8\n9\n")
	s.want(`mrfs run -q --engine $ENGINE $DATA/in --lines 1 -j 2 --timeout 5m --map 'read n
		[ $n != 1 ] || until [ $(cat done | wc -l) = 8 ]; do sleep 0.1; done
		[ $n$MRFS_ATTEMPT != 50 ] && echo $n | tee -a done' 2> log | xargs`, "1 2 3 4 5 6 7 8 9\n")
}

func (c cluster) testSpeculation(t *testing.T) {
	s := c.sandbox(t)
	s.put("in", "1\n2\n3\n")
	s.want(waiting+`mrfs run --engine $ENGINE $DATA/in --lines 1 -j 2 --speculate --map 'cat
		[ $MRFS_TASK$MRFS_ATTEMPT != m-000010 ] || { echo $$ > pids; sleep 6000; }' 2> log | xargs
		await gone pids; grep -c 'speculative attempt' log`, "1 2 3\n1\n")
}
