package runner

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"mrfs/internal/cli/printable"
	resultdir "mrfs/internal/output/result"
	"mrfs/outputs"
	"mrfs/split"
	"mrfs/store"
)

// totals are what a run has done so far.
type totals struct {
	started                    time.Time
	finished, resumed, retries atomic.Int64
	// sifts counts the tasks that looked for bad records, and skipped those records.
	sifts, skipped atomic.Int64
	skippedRows    []byte
	// placed counts the tasks on a cluster whose data has known hosts, local those
	// that ran on one, and twins the speculative attempts.
	placed, local, twins int
	// tasks counts those of the stages that have ended.
	tasks map[taskKind]int
	// arrived counts each input's splits, in a job that streams pipes.
	arrived map[string]int

	mu       sync.Mutex
	counters counters
}

func (t *totals) addFinished(own counters) {
	t.finished.Add(1)
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, amount := range own {
		t.counters[name] += amount
	}
}

func (t *totals) addPlaced(hasHosts, isLocal bool) {
	if hasHosts {
		t.placed++
	}
	if isLocal {
		t.local++
	}
}

// reports counts the attempts that were heard of, and did not end the job.
func (t *totals) reports() int64 { return t.finished.Load() + t.retries.Load() + t.sifts.Load() }

func count[N int | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }

func size(n int64) string { return humanize.IBytes(uint64(n)) }

// A table lines up rows of text that users may have chosen.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

func (t table) row(kind, name, format string, args ...any) {
	fmt.Fprintf(t, "%s\t%s\t%s\n", kind, printable.String(name), printable.String(fmt.Sprintf(format, args...)))
}

func (r *run) inputRows(t table) {
	for _, in := range r.Plan.Inputs {
		splits, counted := r.totals.arrived[in.Name]
		if !counted {
			splits = len(in.Splits)
		}
		if !counted && slices.ContainsFunc(in.Files, r.Pipes.Streams) {
			t.row("input", in.Name, "%s, read as %s; a pipe is cut as it arrives", count(len(in.Files), "file"), in.Reader.Format)
			continue
		}
		t.row("input", in.Name, "%s, %s, in %s", count(len(in.Files), "file"), size(in.StoredSize()), count(splits, "split"))
	}
	r.waitingRows(t)
}

func (r *run) waitingRows(t table) {
	for _, in := range r.Plan.Inputs {
		if len(in.Waiting) > 0 {
			t.row("waiting", in.Name, "%s", Waiting(in))
		}
	}
}

// Waiting words what only-new has left of an input for a later job.
func Waiting(in *split.InputPlan) string {
	text := "the unfinished last line of " + in.Waiting[0]
	if more := len(in.Waiting) - 1; more > 0 {
		text += ", and of " + count(more, "more file")
	}
	return text
}

func (r *run) printNothingNew() {
	if r.Quiet {
		return
	}
	fmt.Fprintln(r.stderr, "nothing is new")
	t := newTable(r.stderr)
	r.waitingRows(t)
	_ = t.Flush() // there is nowhere else to say it
}

func (r *run) printSummary(written []outputs.Total) {
	done := count(r.totals.tasks[mapTask], "map task")
	for _, kind := range []taskKind{gatherTask, reduceTask} {
		if n := r.totals.tasks[kind]; n > 0 {
			done += ", " + count(n, kind.String()+" task")
		}
	}
	if n := r.totals.resumed.Load(); n > 0 {
		done += fmt.Sprintf(", %d resumed", n)
	}
	if n := r.totals.retries.Load(); n > 0 {
		done += ", " + count(n, "retry")
	}
	if n := r.totals.twins; n > 0 {
		done += ", " + count(n, "speculative attempt")
	}
	if n := r.totals.placed; n > 0 {
		done += fmt.Sprintf(", %d%% of maps ran locally", 100*r.totals.local/n)
	}
	fmt.Fprintf(r.stderr, "done in %v: %s\n", time.Since(r.totals.started).Round(10*time.Millisecond), done)
	t := newTable(r.stderr)
	r.inputRows(t)
	for _, out := range written {
		t.row("output", out.Name, "%s, %s, in %s", count(out.Files, "file"), size(out.Bytes), out.Dir)
	}
	if n := r.totals.skipped.Load(); n > 0 && r.scratch {
		t.row("skipped", "", "%s", count(n, "record"))
	} else if n > 0 {
		t.row("skipped", "", "%s, in %s", count(n, "record"), store.Join(r.skippedOutput().Dir, resultdir.SkippedDir))
	}
	for _, name := range slices.Sorted(maps.Keys(r.totals.counters)) {
		t.row("counter", name, "%d", r.totals.counters[name])
	}
	_ = t.Flush() // the job is committed, whatever became of stderr
	r.printAdvice(r.stderr)
}

func (r *run) printAdvice(w io.Writer) {
	if r.Advise == nil || r.Pipes.Streaming() {
		return
	}
	for _, note := range r.Advise(r.Plan) {
		fmt.Fprintln(w, "advice: "+note)
	}
}

func guessesOf(in *split.InputPlan) []string {
	if !in.Reader.Guessed {
		return in.Guesses
	}
	return append([]string{"the format " + in.Reader.Format}, in.Guesses...)
}

func (r *run) printPlan() error {
	out := bufio.NewWriter(r.stdout)
	t := newTable(out)
	tasks, reducers := r.mapTasks(), r.reducers(r.engine)
	mapTasks := count(len(tasks), "map task")
	if r.Pipes.Streaming() {
		tasks, mapTasks = nil, "map tasks as data arrives"
	}
	t.row("engine", cmp.Or(r.Engine, "local"), "%s, %s", mapTasks, count(reducers, "reduce task"))
	r.inputRows(t)
	for _, in := range r.Plan.Inputs {
		if guesses := guessesOf(in); len(guesses) > 0 {
			t.row("guess", in.Name, "%s", strings.Join(guesses, "; "))
		}
		t.row("map", in.Name, "%s", cmp.Or(r.Mappers[in.Name], "(identity)"))
	}
	if r.Shuffle.Combiner != "" {
		t.row("combine", "", "%s", r.Shuffle.Combiner)
	}
	if g := planGathering(len(tasks), reducers); g.Tasks > 0 {
		t.row("gather", "", "%s of %d map files each, so reducers fetch %s", count(g.Tasks, "task"), g.Size, count(g.Tasks*reducers, "piece"))
	}
	if r.shuffles() {
		t.row("reduce", "", "%s", cmp.Or(r.Shuffle.Reduce, "(identity)"))
	}
	if r.toStdout() {
		t.row("output", mainOutput, "(stdout)")
	}
	for _, o := range r.Outputs.Outputs {
		t.row("output", o.Name, "%s", o.Dir)
	}
	for _, task := range tasks {
		t.row("task", task.name(), "%s", task.source())
	}
	err := t.Flush()
	r.printAdvice(out)
	return cmp.Or(err, out.Flush())
}
