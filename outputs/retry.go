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

// Receipts tell an append's retry from a new job. A receipt is a hidden file that is
// committed together with the data. The caller removes it when its user has been told
// of the commit, best as its last act, so one that stays marks a commit that went unseen.
type Receipts interface {
	// Repeats is shown each receipt that a job with the same outputs left. It returns
	// nil to go on, [ErrCommitted] if this job is that one's retry, or another error
	// to refuse. After ErrCommitted the receipt is the caller's to remove.
	Repeats(loc string, receipt []byte) error
	// Issue is told where this job's receipt will be, and returns what it is to hold.
	Issue(loc string) ([]byte, error)
}

// A storedReceipt is the caller's, with what tells whether it concerns a later job.
type storedReceipt struct {
	Outputs, Fingerprint string
	Receipt              []byte
}

func (j *Job) appends() bool {
	return slices.ContainsFunc(j.cfg.Outputs, func(o Output) bool { return o.IfExists == commit.Append })
}

func (j *Job) leavesReceipt() bool {
	return j.cfg.Receipts != nil && j.cfg.Fingerprint != "" && j.appends()
}

func (j *Job) issueReceipt() error {
	if !j.leavesReceipt() {
		return nil
	}
	data, err := j.cfg.Receipts.Issue(j.group.Receipt(j.ID()).Loc)
	if err == nil {
		j.receipt, err = commit.Stored.Encode(storedReceipt{j.tasks.spec.key(), j.fingerprint(), data})
	}
	return err
}

// checkReceipts fails if this job would repeat an append whose commit went unseen.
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
	if errors.Is(err, fs.ErrNotExist) { // its job has just removed it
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
		return j.cfg.Store.Remove(r.Loc)
	case earlier.Outputs != j.tasks.spec.key():
		return nil
	}
	err = j.cfg.Receipts.Repeats(r.Loc, earlier.Receipt)
	if errors.Is(err, ErrCommitted) {
		j.group.Forget(r.JobID)
	} else if err != nil {
		return fmt.Errorf("%w, or remove %s to append them all", err, r.Loc)
	}
	return err
}

// checkManifests finds this very job among the commits, where there is no receipt.
// dead are the jobs that left work behind.
func (j *Job) checkManifests(fingerprint string, dead []string) error {
	if j.cfg.Fingerprint == "" || fingerprint == "" || !j.appends() && !j.cfg.Resume {
		return nil
	}
	last, err := j.group.LastCommit(fingerprint)
	if err != nil {
		return err
	}
	committed := slices.Contains(dead, last)
	if committed {
		j.group.Forget(last)
	}
	// A job that died as its last act looks like one that ended well, so only Resume says that this is a retry.
	if !committed && j.appends() && j.cfg.Resume {
		committed, err = j.group.HoldsAppend(fingerprint)
		committed = committed || last != ""
	}
	if committed {
		return ErrCommitted
	}
	return err
}
