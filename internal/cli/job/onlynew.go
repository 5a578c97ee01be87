package job

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"mrfs/internal/input/ledger"
	"mrfs/internal/output/commit"
	"mrfs/split"
	"mrfs/store"
)

// fitOnlyNew gives the inputs and outputs what only-new implies.
func (j *Job) fitOnlyNew() error {
	if !j.OnlyNew {
		return nil
	}
	if len(j.Outputs) == 0 {
		return errors.New("only-new needs an output, where it keeps what it has read; add -o DIR")
	}
	for i := range j.Outputs {
		out := &j.Outputs[i]
		out.IfExists = cmp.Or(out.IfExists, commit.Append)
		if out.IfExists != commit.Append {
			return errors.New("only-new appends; leave out if-exists")
		}
	}
	for i := range j.Inputs {
		j.Inputs[i].OnlyNew = true
		if j.Inputs[i].Head > 0 {
			return errors.New("only-new would take all that head leaves out as read; try the job without only-new and its output")
		}
	}
	return nil
}

// planInputs leaves out, under only-new, what earlier jobs on the outputs have read.
// Only a job that writes takes their locks, and finishes a commit that died there.
func (j *Job) planInputs(st store.Store) (*split.Plan, error) {
	if !j.OnlyNew {
		return split.NewPlan(st, j.Inputs)
	}
	if !j.Writes {
		past, err := commit.ReadLedger(st, j.Outputs[0].Dir)
		if err != nil {
			return nil, err
		}
		return j.planAfter(st, past)
	}
	hold, err := commit.HoldLedger(st, j.outputDirs())
	if err != nil {
		return nil, err
	}
	defer hold.Release()
	plan, err := j.planAfter(st, hold.Ledger)
	if err != nil {
		return nil, err
	}
	// An input that this job lacks keeps its part, in case it comes back.
	next := ledger.Ledger{ID: rand.Text(), Previous: hold.Ledger.ID, Inputs: map[string][]byte{}}
	maps.Copy(next.Inputs, hold.Ledger.Inputs)
	for _, in := range plan.Inputs {
		next.Inputs[in.Name], in.Ledger = in.Ledger, nil
	}
	if plan.Ledger, err = next.Encode(); err != nil || len(plan.Splits()) > 0 {
		return plan, err
	}
	return plan, hold.Revise(next.Inputs, !maps.EqualFunc(next.Inputs, hold.Ledger.Inputs, bytes.Equal))
}

// planAfter tries again if logs are rotated while it looks at them.
func (j *Job) planAfter(st store.Store, past ledger.Ledger) (*split.Plan, error) {
	const tries = 5
	inputs := slices.Clone(j.Inputs)
	for i := range inputs {
		inputs[i].Ledger = past.Inputs[inputs[i].Name]
	}
	for try := 1; ; try++ {
		plan, err := split.NewPlan(st, inputs)
		if try == tries || !errors.Is(err, split.ErrChanged) {
			return plan, err
		}
		time.Sleep(time.Duration(try) * 50 * time.Millisecond)
	}
}
