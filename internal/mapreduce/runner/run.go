package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"mrfs/internal/mapreduce/engine"
	"mrfs/internal/output/commit"
	"mrfs/internal/output/rerun"
	"mrfs/internal/output/spool"
	"mrfs/outputs"
	"mrfs/split"
	"mrfs/store"
)

// A run is a MapReduce under way.
type run struct {
	MapReduce
	engine         engine.Kind
	store          store.Store
	opener         *split.Opener
	stdout, stderr io.Writer
	display        *display

	spec spec
	// scratch means that the job has no output, and its tasks commit to a stand-in.
	scratch bool
	totals  totals
	// mostWorkers, if positive, is all that this process has descriptors for.
	mostWorkers int
}

// Run runs a valid job to its commit. When ctx ends it stops every task and
// publishes nothing. A job that fails keeps its finished tasks for Resume.
func (j MapReduce) Run(ctx context.Context, stdout, stderr io.Writer) error {
	kind, err := engine.Named(j.Engine)
	if err != nil {
		return err
	}
	return j.runOn(ctx, kind, stdout, stderr)
}

func (j MapReduce) runOn(ctx context.Context, kind engine.Kind, stdout, stderr io.Writer) (err error) {
	r := &run{MapReduce: j, engine: kind, store: j.Outputs.Store, stdout: stdout, stderr: stderr, display: newDisplay(stderr, j.Plan.Warnings)}
	r.totals = totals{started: time.Now(), tasks: map[taskKind]int{}, arrived: map[string]int{}, counters: counters{}}
	r.opener = split.NewOpener(store.WithContext(ctx, r.store), r.display.warn)
	if r.Retries < 0 {
		r.Retries = kind.Retries
	}
	if r.spec.Files, err = j.shippedFiles(); err != nil {
		return err
	}
	if r.spec.Dir, err = os.Getwd(); err != nil {
		return err
	}
	if err := r.checkReach(); err != nil {
		return err
	}
	if r.Speculate && !kind.Remote {
		r.display.warn("--speculate does nothing on one machine; add --engine, or leave it out")
	}
	r.fitDescriptors()
	if j.DryRun {
		return r.printPlan()
	}
	if j.Plan.Ledger != nil && len(j.Plan.Splits()) == 0 {
		r.printNothingNew()
		return nil
	}
	config := j.Outputs
	config.Atomic, config.Resume = true, j.Resume
	config.Fingerprint, config.FormerFingerprint = rerun.Fingerprint(j.spelledOut(), j.Plan)
	r.scratch = len(config.Outputs) == 0
	if r.scratch {
		dir, remove, err := r.makeScratch()
		if err != nil {
			return err
		}
		defer remove()
		r.store = spool.Unsynced{Store: r.store}
		config.Store, config.Outputs = r.store, []outputs.Output{{Name: "scratch", Dir: store.Join(dir, "job")}}
	}
	guard := rerun.NewGuard(r.store, j.programKey(), j.Plan)
	config.Receipts, config.Warn = guard, r.display.warn
	if j.Plan.Ledger != nil { // which tells more surely what has been done
		config.Fingerprint, config.Receipts = "", nil
	}
	if r.Replay != "" {
		return r.openAndReplay(ctx, config)
	}
	if err := r.openAndRun(ctx, config); err != nil {
		return err
	}
	rerun.Acknowledge(r.store, guard.Receipt, r.display.warn)
	return nil
}

func (r *run) openAndRun(ctx context.Context, config outputs.Config) error {
	out, err := outputs.Open(config)
	if errors.Is(err, outputs.ErrCommitted) {
		r.display.warn(err.Error())
		return nil
	} else if err != nil {
		return err
	}
	if err := r.runInto(ctx, out); err != nil {
		return r.giveUp(out, err)
	}
	return out.Close()
}

func (r *run) runInto(ctx context.Context, out *outputs.Job) (err error) {
	if err := r.loadOrSaveState(out); err != nil {
		return err
	}
	if r.spec.Outputs, err = out.Tasks(); err != nil {
		return err
	}
	r.spec.Program, r.spec.JobID = r.Program, out.ID()
	r.spec.InputRows, r.spec.MostBad, r.spec.Speculates = r.csvDialect(), r.MostBad, r.Speculate
	r.spec.ToStdout, r.spec.Timeout, r.spec.Tmp = r.toStdout(), r.Timeout, r.Outputs.Tmp
	for _, o := range r.Outputs.Outputs {
		r.spec.OutputDirs = append(r.spec.OutputDirs, o.Dir)
	}
	if r.engine.Remote {
		if err := r.ship(); err != nil {
			return err
		}
	}
	if r.Replay != "" {
		return r.replay(ctx)
	}
	for _, st := range r.stages(ctx) {
		if err := r.runStage(ctx, st); err != nil {
			return err
		}
	}
	if err := cmp.Or(r.opener.Check(r.Plan), context.Cause(ctx)); err != nil {
		return err
	}
	var written []outputs.Total
	if !r.scratch {
		from := Provenance(r.Plan, r.totals.counters)
		from.Skipped = outputs.Skipped{Count: r.totals.skipped.Load(), Rows: r.totals.skippedRows, Output: r.skippedOutput().Name}
		for _, tasks := range r.totals.tasks {
			from.Tasks += tasks
		}
		if written, err = out.Commit(ctx, from); err != nil {
			return err
		}
	}
	if !r.Quiet {
		r.printSummary(written)
	}
	return nil
}

// Provenance is what a commit records of a job with this plan.
func Provenance(plan *split.Plan, counters map[string]int64) outputs.Provenance {
	from := outputs.Provenance{Counters: counters, Ledger: plan.Ledger}
	for _, in := range plan.Inputs {
		from.Inputs = slices.Grow(from.Inputs, len(in.Files))
		for _, f := range in.Files {
			from.Inputs = append(from.Inputs, outputs.Input{Name: in.Name, Path: f.Path, Size: f.Size})
		}
	}
	return from
}

// giveUp ends a failed job, and keeps only what Resume can use. The cause
// matters more than an error in clearing up, which the next job does again.
func (r *run) giveUp(out *outputs.Job, cause error) error {
	switch {
	case r.scratch || r.Pipes != nil || out.State() == nil && (r.totals.finished.Load() == 0 || r.Replay != ""):
		_ = out.Abort()
	case out.Close() == nil && r.totals.finished.Load() > 0 && resumeCanHelp(cause):
		return fmt.Errorf("%w; --resume keeps the %s, unless a command changes", cause, count(r.totals.finished.Load(), "finished task"))
	}
	return cause
}

// A finalFailure is one that another attempt, or a resumed job, would only repeat.
type finalFailure struct{ error }

func resumeCanHelp(cause error) bool {
	return !errors.Is(cause, split.ErrChanged) && !commit.IsRefusal(cause) && !errors.As(cause, new(finalFailure))
}

// memoryShare is each task's part of the shuffle's memory. The default is meant
// for one machine, so on a cluster each task has all of it.
func (r *run) memoryShare(atOnce int) int64 {
	if r.engine.Remote && r.Shuffle.Memory == 0 {
		return r.Shuffle.Share(1)
	}
	return r.Shuffle.Share(atOnce)
}

func (r *run) workers() int { return cmp.Or(r.mostWorkers, r.Jobs, r.engine.Workers) }
