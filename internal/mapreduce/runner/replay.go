package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"mrfs/internal/mapreduce/shell"
	"mrfs/outputs"
	"mrfs/split"
)

// A FailedCommand is the error of a job that ended because a task's command failed.
// It tells what is needed to get that command's input again.
type FailedCommand struct {
	Task string
	// Split is nil for a reducer.
	Split *split.Split
	// Saved, if set, is a file that holds the input, which came from a pipe.
	Saved string
	err   error
}

func (f *FailedCommand) Error() string { return f.err.Error() }

func (f *FailedCommand) Unwrap() error { return f.err }

func (r *run) failedCommand(t task, err error) error {
	failed := &FailedCommand{Task: t.name(), Split: t.Split, err: err}
	if t.Split != nil && slices.ContainsFunc(t.Split.Parts, func(p split.Part) bool { return r.Pipes.Has(p.File.Path) }) {
		failed.Saved, _ = r.saveSplit(t) // The task's failure matters more.
	}
	return failed
}

func (r *run) saveSplit(t task) (string, error) {
	file, err := os.CreateTemp(r.Outputs.Tmp, "mrfs-"+t.name()+"-")
	if err != nil {
		return "", err
	}
	if err := cmp.Or(split.NewOpener(r.store, nil).Write(file, *t.Split), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

// errReplayed ends an attempt, and then its job, that has printed a command's input.
var errReplayed = errors.New("replayed")

// openAndReplay takes the plan and the finished tasks of the job that failed, if they were kept.
func (r *run) openAndReplay(ctx context.Context, config outputs.Config) error {
	config.Resume, config.Fingerprint, config.Receipts = !r.scratch, "", nil
	if err := r.openAndRun(ctx, config); !errors.Is(err, errReplayed) {
		return err
	}
	return nil
}

// replay prints the input of the task that the option replay names. The stages
// before it are resumed or run, and nothing is committed.
func (r *run) replay(ctx context.Context) error {
	stages := r.stages(ctx)
	for i, st := range stages {
		for index, t := range st.tasks {
			t.Kind, t.Index = st.kind, index
			if t.name() != r.Replay {
				continue
			}
			for _, earlier := range stages[:i] {
				if err := r.runStage(ctx, earlier); err != nil {
					return err
				}
			}
			return r.printInput(ctx, t)
		}
	}
	return fmt.Errorf("this job has no task %q to replay; --dry-run lists its map tasks, such as m-00000", r.Replay)
}

func (r *run) printInput(ctx context.Context, t task) error {
	r.spec.Memory = r.memoryShare(1)
	w := r.localWorker()
	w.workDir = "/" // Only cat runs there.
	a := w.newAttempt(t)
	a.replayTo = r.stdout
	if _, err := a.run(ctx); !errors.Is(err, errNoCommand) {
		return err
	}
	return fmt.Errorf("task %s runs no command, so it has no input to replay", t.name())
}

var errNoCommand = errors.New("the attempt ran no command")

// replayInput stands in for the attempt's first command.
func (a *attempt) replayInput(ctx context.Context, feed func(*shell.Stdin) error) error {
	cat := shell.Command{Script: "cat", Dir: a.workDir, Env: shell.Environ(), Feed: feed, Stdout: a.replayTo, Stderr: io.Discard}
	return cmp.Or(cat.Run(ctx), errReplayed)
}
