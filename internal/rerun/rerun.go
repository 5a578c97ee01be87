// Package rerun tells whether a job would append what an earlier one has, by
// their options and by the files that they read.
package rerun

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"mrfs/internal/identity"
	"mrfs/internal/versioned"
	"mrfs/outputs"
	"mrfs/split"
	"mrfs/store"
)

const stored = versioned.Format(1)

// A receipt is what one job leaves for those that may be its retry.
type receipt struct {
	// Work is a hash of all that decides which records the job makes of a file.
	Work  [sha256.Size]byte
	Files []*split.File
}

// Guard makes a job that is opened with cfg refuse to repeat an append whose
// commit went unseen. commands is the key of what the job does to its records.
// The caller must call [outputs.Job.Acknowledge].
func Guard(cfg *outputs.Config, commands string, plan *split.Plan) (err error) {
	var now receipt
	for _, in := range plan.Inputs {
		commands += fmt.Sprintf(" %q %s", in.Name, identity.Of(in.Reader))
		now.Files = append(now.Files, in.Files...)
	}
	now.Work = sha256.Sum256([]byte(commands))
	st := cfg.Store
	cfg.Repeats = func(data []byte) error {
		var earlier receipt
		if err := stored.Decode(data, &earlier); err != nil || earlier.Work != now.Work {
			return err
		}
		return compare(st, earlier.Files, now.Files)
	}
	cfg.Receipt, err = stored.Encode(now)
	return err
}

// compare returns nil if the jobs read different records, [outputs.ErrCommitted]
// if the earlier one read all these files, and a refusal if it read only some.
func compare(st store.Store, earlier, now []*split.File) error {
	byPath, byID := map[string]*split.File{}, map[uint64]*split.File{}
	for _, f := range earlier {
		byPath[f.Path] = f
		if f.ID != 0 {
			byID[f.ID] = f
		}
	}
	var read, grown, other *split.File // an example of each
	for _, f := range now {
		then := byPath[f.Path]
		if renamed := byID[f.ID]; renamed != nil && (then == nil || !then.SameFile(f.Info)) && renamed.SameFile(f.Info) {
			then = renamed
		}
		same, err := onlyGrew(st, then, f)
		switch {
		case err != nil:
			return err
		case same && f.Size > then.Size:
			read, grown = f, f
		case same:
			read = f
		case looksAlike(then, f):
			return fmt.Errorf("an earlier run of this job committed, and %s may be a copy of what it read; if so, leave it out", f.Path)
		default:
			other = f
		}
	}
	switch {
	case read == nil && len(earlier)+len(now) > 0:
		return nil
	case other != nil:
		return fmt.Errorf("an earlier run of this job committed the records of %s, but not those of %s; name only the new files", read.Path, other.Path)
	case grown != nil:
		return fmt.Errorf("%w; what %s has gained since is not in the result", outputs.ErrCommitted, grown.Path)
	}
	return outputs.ErrCommitted
}

// onlyGrew reports whether a file still starts with all that it held then. A pipe never does.
func onlyGrew(st store.Store, then, now *split.File) (bool, error) {
	if then == nil || now.Irregular {
		return false, nil
	}
	planned := *then
	planned.Path = now.Path
	err := split.NewOpener(st, nil).Check(&split.Plan{Inputs: []*split.InputPlan{{Files: []*split.File{&planned}}}})
	if errors.Is(err, split.ErrChanged) {
		return false, nil
	}
	return err == nil, err
}

// looksAlike is true of a file that a retried script has made again, or has touched.
func looksAlike(then, now *split.File) bool {
	return then != nil && now.Size > 0 && then.Size == now.Size && (then.Sample == now.Sample || then.Sample == 0 || now.Sample == 0)
}
