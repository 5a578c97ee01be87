package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mrfs/internal/base/identity"
	"mrfs/outputs"
	"mrfs/split"
)

// A state is what a job saves so that it can be resumed.
type state struct {
	Options  string
	Plan     *split.Plan
	Reducers int
	// Commands are in Options too, and are here to say which has changed.
	Commands []command
}

// loadOrSaveState fixes the plan and the number of reducers. A resumed job
// keeps its own, whatever the number of workers is now.
func (r *run) loadOrSaveState(out *outputs.Job) error {
	now := state{r.spelledOut(), r.Plan, r.reducers(r.engine), r.commands()}
	if out.State() != nil {
		var saved state
		err := stored.Decode(out.State(), &saved)
		if err == nil {
			err = r.compare(saved, now)
		}
		if err != nil && r.Replay != "" {
			return fmt.Errorf("cannot replay: %w; a replay needs the failed job's own commands, options and files", err)
		}
		if err != nil {
			return fmt.Errorf("cannot resume: %w; run the job again without --resume", err)
		}
		r.Plan, r.Shuffle.Reducers = saved.Plan, saved.Reducers
		r.Advise = nil // A resumed job cannot be planned otherwise.
		return nil
	}
	if r.Resume {
		r.display.warn("there is nothing to resume, so the job starts afresh")
	}
	r.Shuffle.Reducers = now.Reducers
	if r.scratch || r.Pipes != nil {
		return nil
	}
	data, err := stored.Encode(now)
	if err != nil {
		return err
	}
	return out.SaveState(data)
}

func (r *run) compare(saved, now state) error {
	if saved.Options != now.Options {
		return fmt.Errorf("%s, so the finished tasks' results would not match the others'", whatChanged(saved, now))
	}
	if !slices.Equal(saved.Plan.Paths(), now.Plan.Paths()) {
		return errors.New("the inputs are no longer the same files")
	}
	// An Opener holds each file to the first plan it sees it in.
	return split.NewOpener(r.store, nil).Check(saved.Plan)
}

// programKey is equal for jobs that do the same to the records that they are given.
func (j MapReduce) programKey() string {
	program := j.Program
	program.Shuffle.Memory, program.Shuffle.Streaming = 0, nil // version 1 has it after the program
	return strings.TrimSuffix(identity.Of(program), "}") + ", " + j.conventions().Key() + "} " + identity.Of(j.Shuffle.Streaming)
}

// spelledOut is every option that can change a task's records.
func (j MapReduce) spelledOut() string {
	text := j.programKey()
	for _, plan := range j.Plan.Inputs {
		in := plan.Input
		in.Paths, in.Workers = nil, 0
		text += fmt.Sprintf(" %s %d", identity.Of(in), len(plan.Files))
	}
	return text
}
