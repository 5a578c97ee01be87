package commit

import (
	"cmp"
	"errors"
	"fmt"

	"mrfs/internal/input/ledger"
	"mrfs/internal/output/encode"
	"mrfs/internal/output/result"
	"mrfs/store"
)

// This file keeps the ledger of only-new jobs in their directories. A job needs it before it
// can plan, and so before it can begin. It therefore takes the locks twice, and its commit
// checks that no other job came between.

// A LedgerHold has a job's directories locked and settled, while the job plans.
type LedgerHold struct {
	Ledger ledger.Ledger
	group  Group
	dead   []string
}

// HoldLedger reads the ledger of these directories. It refuses them if they hold results that it does not cover.
func HoldLedger(st store.Store, dirs []string) (*LedgerHold, error) {
	h := &LedgerHold{}
	if err := h.take(st, dirs); err != nil {
		h.Release()
		return nil, err
	}
	return h, nil
}

func (h *LedgerHold) take(st store.Store, dirs []string) (err error) {
	var outputs []*encode.Output
	for _, dir := range dirs {
		o := &encode.Output{Options: encode.Options{Dir: dir}}
		if _, err := h.group.Lock(st, o); err != nil {
			return err
		}
		outputs = append(outputs, o)
	}
	if h.dead, err = h.group.Settle(); err != nil {
		return err
	}
	for i, d := range h.group.Dirs {
		if err := d.noteNested(outputs); err != nil {
			return err
		}
		own, err := d.ledger()
		switch {
		case err != nil:
			return err
		case i == 0:
			h.Ledger = own
		case own.ID != h.Ledger.ID:
			return fmt.Errorf("%s and %s were not written by the same --only-new jobs, so what is new to one may not be to the other; "+
				"keep the outputs that they had, or empty both to start again", h.group.Dirs[0].loc, d.loc)
		}
	}
	return nil
}

// ledger returns the directory's. It may have none only if it has no results.
func (d *Dir) ledger() (ledger.Ledger, error) {
	l, err := ReadLedger(d.st, d.loc)
	if err != nil || l.ID != "" {
		return l, err
	}
	found, err := d.visibleFile(d.loc)
	if found != "" {
		err = fmt.Errorf("%s holds %s, which no --only-new job wrote, so what is new cannot be told; write to another directory", d.loc, found)
	}
	return l, err
}

// ReadLedger takes no lock, so it is for a job that will not commit.
func ReadLedger(st store.Store, dir string) (ledger.Ledger, error) {
	loc := store.Join(dir, result.LedgerName)
	data, err := store.ReadFile(st, loc)
	if err != nil {
		return ledger.Ledger{}, unlessMissing(err)
	}
	l, err := ledger.Decode(data)
	if err != nil {
		return l, fmt.Errorf("%s says what earlier jobs have read, but is %w; restore it, or write to another directory", loc, err)
	}
	return l, nil
}

// Revise stores what a job that found no new record has learned, such as that a file was
// compressed, so that the next need not look again. It also clears dead jobs' work.
func (h *LedgerHold) Revise(inputs map[string][]byte, changed bool) error {
	for _, jobID := range h.dead {
		h.group.Forget(jobID)
	}
	if !changed || h.Ledger.ID == "" {
		return nil
	}
	d, revised := h.group.Dirs[0], h.Ledger
	revised.Inputs = inputs
	data, err := revised.Encode()
	if err := cmp.Or(err, d.lock.Check()); err != nil {
		return err
	}
	return WorkOf(d.st.Store, d.loc, "").pub.save(d.at(result.LedgerName), data)
}

// Release unlocks the directories.
func (h *LedgerHold) Release() {
	_ = h.group.Release(true) // a lock that stays shows when the job takes it again
}

// noteLedger commits the job's ledger. Any other job's commit takes the old one away,
// since it no longer tells what the directory holds.
func (p *plan) noteLedger(data []byte) error {
	if data == nil {
		return p.setAside(result.LedgerName)
	}
	next, err := ledger.Decode(data)
	if err != nil {
		return err
	}
	present, err := p.ledger()
	if err != nil {
		return err
	}
	if present.ID != next.Previous {
		return errors.New("not committed: another job has written " + p.loc + " since this one was planned; run it again, without --resume")
	}
	return p.note(result.LedgerName, data)
}
