package e2e

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"mrfs/internal/testing/testenv"
	"mrfs/store"
)

// A shape is a job that copies each input line, "KEY TAB RECORD", to out, and to side if it names that.
type shape struct{ command, flags, script string }

const (
	copySplits = `for s in "$MRFS"/in/main/*; do cat "$s" > "$MRFS/out/main/$$-${s##*/}" || exit; done`
	copyTwice  = `cat "$MRFS"/in/main/* | tee "$MRFS/out/side/$$" > "$MRFS/out/main/$$"`
	teeToSide  = `tee "$MRFS_OUT/side/f"`
)

var shapes = []shape{
	{"run", "", ""},
	{"run", "--reducers 2 --compress gzip", ""},
	{"run", "--route {key}/{file}", "cat"},
	{"run", "--route {key}", ""},
	{"run", "-o side=side", teeToSide},
	{"run", "-o side=side --reducers 1 --set side.route={key}.txt", teeToSide},
	{"exec", "", copySplits},
	{"exec", "--route {key}/{file} --compress gzip", copySplits},
	{"exec", "--route {key}", copySplits},
	{"exec", "-o side=side --set side.compress=gzip", copyTwice},
}

// A round is one job, which is disturbed and run again until it succeeds.
type round struct {
	*sandbox
	shape
	rand     *rand.Rand
	ifExists string
	dirs     []string
	story    []string

	// The result has old records before the commit. After it, it has those that
	// stay, and the job's. late is a record that the input gained between two tries.
	old, staying []string
	own          []string
	late         string
	// mayHaveCommitted is set once a try has been killed outright.
	mayHaveCommitted bool
}

func pick[T any](r *round, choices ...T) T { return choices[r.rand.IntN(len(choices))] }

func (r *round) failf(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("%s\n%s\n%s", fmt.Sprintf(format, args...), strings.Join(r.story, "\n"), r.try(`find out side`).stdout)
}

// addInput appends records to a file, under keys that no other input has.
func (r *round) addInput(name string, from, to int) (records []string) {
	f, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	must(r.t, err)
	defer f.Close()
	for i := from; i < to; i++ {
		records = append(records, fmt.Sprint(name, "-", i))
		_, err := fmt.Fprintf(f, "%s%d\t%s-%d\n", name, i%2, name, i)
		must(r.t, err)
	}
	return records
}

func (r *round) args(input, ifExists string, resume bool) []string {
	args := append([]string{r.shape.command, input, "--lines", "2", "-o", "out", "--if-exists", ifExists}, strings.Fields(r.flags)...)
	if r.shape.command == "exec" {
		return append(args, "--", "sh", "-c", r.script)
	}
	if r.script != "" {
		args = append(args, "--map", r.script)
	}
	if resume {
		args = append(args, "--resume")
	}
	return append(args, "-q", "-j", "2")
}

// mrfs runs one try to its end. signalAt is for testdata/signals.go, and meanwhile, if set, gets the process.
func (r *round) mrfs(args []string, signalAt string, meanwhile func(*os.Process)) (ok bool, stderr string) {
	log, err := os.Create(r.path("log")) // a pipe would wait for a killed job's commands
	must(r.t, err)
	defer log.Close()
	ctx, cancel := context.WithTimeout(r.t.Context(), scriptTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(binDir, "mrfs-killable"), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.dir, append(slices.Clone(r.env), "SIGNAL_AT="+signalAt, "PWD="+r.dir), log
	must(r.t, cmd.Start())
	if meanwhile != nil {
		meanwhile(cmd.Process)
	}
	err = cmd.Wait()
	must(r.t, ctx.Err())
	said, _ := os.ReadFile(log.Name())
	r.story = append(r.story, fmt.Sprintf("SIGNAL_AT=%q mrfs %q: %v %q", signalAt, args, cmd.ProcessState, said))
	return err == nil, string(said)
}

// awaitSignalled waits for the process that sent the signal, as a server may outlive its exec.
func (r *round) awaitSignalled() (sent bool) {
	pid, err := os.ReadFile(r.path("signalled"))
	if err != nil {
		return false
	}
	for alive := true; alive; time.Sleep(time.Millisecond) {
		threads, _ := filepath.Glob("/proc/" + string(pid) + "/task/*/status")
		alive = slices.ContainsFunc(threads, func(name string) bool {
			status, err := os.ReadFile(name)
			return err == nil && !bytes.Contains(status, []byte("State:\tZ"))
		})
	}
	must(r.t, os.Remove(r.path("signalled")))
	return true
}

// disturbed makes a try that gets a signal, at a call to the store or at some moment.
func (r *round) disturbed(args []string) (ok bool, stderr string) {
	signal := pick(r, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGINT, syscall.SIGTERM)
	if signal != syscall.SIGKILL && r.rand.IntN(4) == 0 {
		delay := time.Duration(r.rand.IntN(40_000)) * time.Microsecond
		r.story = append(r.story, fmt.Sprint(signal, " after ", delay))
		return r.mrfs(args, "", func(p *os.Process) {
			time.Sleep(delay)
			_ = p.Signal(signal)
		})
	}
	whom := "self"
	if r.shape.command == "exec" {
		whom = pick(r, "self", "parent", "both")
	}
	from := pick(r, "/", "/", "/commit", "journal.json", "remove:/out/_temporary")
	ok, stderr = r.mrfs(args, fmt.Sprint(from, " ", 1+r.rand.IntN(pick(r, 8, 32)), " ", int(signal), " ", pick(r, 1, 2), " ", whom), nil)
	if r.awaitSignalled() && signal == syscall.SIGKILL {
		r.mayHaveCommitted = true
	}
	return ok, stderr
}

// records returns what a reader finds in a directory, sorted and without keys.
func (r *round) records(dir string) (records []string, marked bool) {
	_ = filepath.WalkDir(r.path(dir), func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil
		case store.Hidden(e.Name()) && e.IsDir():
			return fs.SkipDir
		case store.Hidden(e.Name()) || e.IsDir():
			marked = marked || e.Name() == "_SUCCESS"
			return nil
		}
		data, err := os.ReadFile(name)
		if unzipped, notGzip := gzip.NewReader(bytes.NewReader(data)); notGzip == nil {
			data, err = io.ReadAll(unzipped)
		}
		must(r.t, err)
		for line := range strings.Lines(string(data)) {
			records = append(records, strings.TrimSpace(line[strings.IndexByte(line, '\t')+1:]))
		}
		return nil
	})
	slices.Sort(records)
	return records, marked
}

func sameRecords(got []string, want ...[]string) bool {
	return slices.Equal(got, slices.Sorted(slices.Values(slices.Concat(want...))))
}

func (r *round) isAfter(got []string, needsLate bool) bool {
	return sameRecords(got, r.staying, r.own, strings.Fields(r.late)) || !needsLate && sameRecords(got, r.staying, r.own)
}

// checkFailed holds after any try that did not exit 0.
func (r *round) checkFailed() {
	for _, dir := range r.dirs {
		got, marked := r.records(dir)
		before := sameRecords(got, r.old) && marked == (len(r.old) > 0)
		switch {
		case before:
		case !r.mayHaveCommitted:
			r.failf("the job failed, yet %s changed: it has %q, and _SUCCESS is %v", dir, got, marked)
		case marked && !r.isAfter(got, false):
			r.failf("_SUCCESS stands over %q in %s", got, dir)
		}
	}
}

func (r *round) checkDone(needsLate bool) {
	first, _ := r.records(r.dirs[0])
	for _, dir := range r.dirs {
		if got, marked := r.records(dir); !marked || !r.isAfter(got, needsLate) || !slices.Equal(got, first) {
			r.failf("%s has %q, and _SUCCESS is %v", dir, got, marked)
		}
		for _, pattern := range []string{"_temporary/*", ".mrfs-receipt-*"} {
			if left, _ := filepath.Glob(r.path(dir + "/" + pattern)); len(left) > 0 && !r.mayHaveCommitted {
				r.failf("%q is left", left)
			}
		}
	}
}

// otherJob appends another input's records, undisturbed.
func (r *round) otherJob(input string) {
	records := r.addInput(input, 0, 2)
	if ok, _ := r.mrfs(r.args(input, "append", false), "", nil); !ok {
		r.failf("another job failed")
	}
	r.old = append(r.old, records...)
	// A routed replace clears only the directories that it writes to.
	if r.ifExists == "append" || strings.Contains(r.flags, "{key}/") {
		r.staying = append(r.staying, records...)
	}
}

func (r *round) play() {
	r.shape, r.ifExists, r.dirs = pick(r, shapes...), pick(r, "fail", "append", "append", "replace"), []string{"out"}
	if strings.Contains(r.flags, "side=") {
		r.dirs = append(r.dirs, "side")
	}
	if r.ifExists != "fail" && r.rand.IntN(4) > 0 {
		r.otherJob("old")
	}
	r.own = r.addInput("in", 0, 5)
	for try, disturbances := 0, 1+r.rand.IntN(3); ; try++ {
		resume := try > 0 && r.rand.IntN(2) == 0 && r.shape.command == "run"
		var ok bool
		var said string
		if args := r.args("in", r.ifExists, resume); try < disturbances {
			ok, said = r.disturbed(args)
		} else {
			ok, said = r.mrfs(args, "", nil)
		}
		switch {
		case ok:
			r.checkDone(!resume && !strings.Contains(said, "already committed"))
			return
		case r.mayHaveCommitted && r.ifExists == "fail" && strings.Contains(said, "already holds"):
			r.checkDone(false)
			return
		case try >= disturbances:
			r.failf("an undisturbed try failed")
		}
		r.checkFailed()
		if r.late == "" && r.rand.IntN(4) == 0 {
			r.late, r.story = r.addInput("in", 5, 6)[0], append(r.story, "the input grows")
		}
		if r.ifExists == "append" && r.rand.IntN(3) == 0 {
			r.otherJob(fmt.Sprint("other", try))
		}
	}
}

// Round N has the seed N, so -run 'TestRandomJobs.*/^N$' plays it again.
func TestRandomJobsUnderSignalsCommitEachRecordOnce(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("MRFS_TRIAL_ROUNDS"), "40"))
	must(t, err)
	must(t, buildKillable())
	for seed := range rounds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			r := &round{sandbox: newMountSandbox(t), rand: rand.New(rand.NewPCG(uint64(seed), 0))}
			r.play()
		})
	}
}
