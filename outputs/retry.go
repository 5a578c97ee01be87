package outputs

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"mrfs/internal/output/commit"
	"mrfs/store"
)

// This file is about a job that committed and then died. Its user cannot tell that
// from a death before the commit, and runs it again.

// ErrCommitted is how [Open] says that the job is done already: it has committed,
// and running it again would repeat its records or is not what [Config.Resume] asks for.
var ErrCommitted = errors.New("this job had already committed, so nothing is left to do")

// A storedReceipt is the caller's, with what tells whether it concerns a later job.
type storedReceipt struct {
	Outputs, Fingerprint string
	Receipt              []byte
}

func (j *Job) appends() bool {
	return slices.ContainsFunc(j.cfg.Outputs, func(o Output) bool { return o.IfExists == commit.Append })
}

func (j *Job) leavesReceipt() bool {
	return j.cfg.Repeats != nil && j.cfg.Fingerprint != "" && j.appends()
}

// receipt is nil if the job leaves none.
func (j *Job) receipt() ([]byte, error) {
	if !j.leavesReceipt() {
		return nil, nil
	}
	return commit.Stored.Encode(storedReceipt{j.tasks.spec.key(), j.fingerprint(), j.cfg.Receipt})
}

// Acknowledge says that the user knows of the commit, so that the same job may be
// run again on purpose; see [Config.Receipt]. It is best made a process's last act.
func (j *Job) Acknowledge() error {
	if !j.leavesReceipt() {
		return nil
	}
	return j.group.Receipt(j.ID()).Remove()
}

// checkReceipts fails if this job would repeat an append that was never acknowledged.
func (j *Job) checkReceipts() error {
	if !j.leavesReceipt() {
		return nil
	}
	receipts, err := j.group.Receipts()
	if err != nil {
		return err
	}
	for _, r := range receipts {
		if err := j.checkReceipt(r); err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) checkReceipt(r commit.Receipt) error {
	data, err := store.ReadFile(j.cfg.Store, r.Loc)
	if errors.Is(err, fs.ErrNotExist) { // its job has just acknowledged it
		return nil
	} else if err != nil {
		return err
	}
	var earlier storedReceipt
	if err := commit.Stored.Decode(data, &earlier); err != nil {
		return fmt.Errorf("%s: %w; if this job is no retry, remove that file", r.Loc, err)
	}
	switch held, err := j.group.HoldsAppend(earlier.Fingerprint); {
	case err != nil:
		return err
	case !held: // its files have since been replaced or removed
		return r.Remove()
	case earlier.Outputs != j.tasks.spec.key():
		return nil
	}
	err = j.cfg.Repeats(earlier.Receipt)
	if errors.Is(err, ErrCommitted) {
		j.group.Forget(r.JobID)
		j.answered = &r
	} else if err != nil {
		return fmt.Errorf("%w, or remove %s to append them all", err, r.Loc)
	}
	return err
}

// checkManifests finds this very job among the commits, where there is no receipt.
// dead are the jobs that left work behind.
func (j *Job) checkManifests(dead []string) error {
	if j.cfg.Fingerprint == "" || !j.appends() && !j.cfg.Resume {
		return nil
	}
	last, err := j.group.LastCommit(j.fingerprint())
	if err != nil {
		return err
	}
	committed := slices.Contains(dead, last)
	if committed {
		j.group.Forget(last)
	}
	// A job that died as its last act looks like one that ended well, so only Resume says that this is a retry.
	if !committed && j.appends() && j.cfg.Resume {
		committed, err = j.group.HoldsAppend(j.fingerprint())
		committed = committed || last != ""
	}
	if committed {
		return ErrCommitted
	}
	return err
}
