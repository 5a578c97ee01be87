package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"mrfs/internal/base/interrupt"
	"mrfs/internal/output/encode"
	"mrfs/internal/output/result"
	"mrfs/store"
)

// A Group is a job's directories, which commit together. Its methods are called
// in the order that they have here, and one at a time.
type Group struct {
	// Dirs are in the order of the outputs. The first also holds the tasks and the state.
	Dirs []*Dir

	unsettled []*journal // of a commit that is under way, or could be neither finished nor undone
	decided   bool       // the commit can no longer be undone
	lost      error      // a sync that failed
}

// Lock makes and locks an output's directory, unless the group has it already.
// The output then takes that directory's name and if-exists.
func (g *Group) Lock(st store.Store, o *encode.Output) (*Dir, error) {
	d, err := lockDir(st, o.Dir, g.Dirs)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(g.Dirs, d) {
		g.Dirs = append(g.Dirs, d)
	}
	return d, d.add(o)
}

// Settle finishes or undoes the commits of jobs that died, and returns those jobs' ids.
func (g *Group) Settle() (dead []string, err error) {
	for _, d := range g.Dirs {
		past, err := d.PastWork()
		if err != nil {
			return nil, err
		}
		for _, work := range past {
			if err := work.settle(); err != nil {
				return nil, err
			}
			dead = append(dead, work.JobID)
		}
	}
	return dead, nil
}

// Forget removes a dead job's work. What it fails to remove, the next job does.
func (g *Group) Forget(jobID string) {
	for _, d := range g.Dirs {
		_ = WorkOf(d.st.Store, d.loc, jobID).end()
	}
}

// Begin applies if-exists, clears other jobs' work and makes this one's. inputs
// are the files that the job reads. Unless atomic is set, directories that must be
// empty become plain.
func (g *Group) Begin(jobID, tmp string, atomic bool, inputs []string) error {
	var outputs []*encode.Output
	for _, d := range g.Dirs {
		outputs = append(outputs, d.outputs...)
	}
	for _, d := range g.Dirs {
		if err := cmp.Or(d.noteNested(outputs), d.checkExisting(inputs)); err != nil {
			return d.outputs[0].Wrap(err)
		}
	}
	for _, d := range g.Dirs {
		d.Plain = !atomic && cmp.Or(d.ifExists, Fail) == Fail
		if err := d.begin(jobID, tmp); err != nil {
			return d.outputs[0].Wrap(err)
		}
	}
	return nil
}

// Doomed returns the reason why the job can never commit, if Begin found one.
func (g *Group) Doomed() (err error) {
	for _, d := range g.Dirs {
		err = cmp.Or(err, d.doomed)
	}
	return err
}

// Content is all that a job commits.
type Content struct {
	// Pieces have their packs in the order to join them.
	Pieces []*Piece
	// Subdirs are to be there even if they are empty.
	Subdirs map[*Dir][]string
	// Manifest lacks only its Files.
	Manifest result.Manifest
	// Receipt, if set, is what the job's [Receipt] holds.
	Receipt []byte
	// Ledger is set by an only-new job, and goes into every directory.
	Ledger []byte
	// Skipped describes the records that the job left out, for the directory of the output SkippedWith.
	Skipped     []byte
	SkippedWith string
}

// Commit publishes the content, durably, and returns the job's files and any warnings.
// It gives up if ctx ends before its first change to a directory. After an error it may be called again.
func (g *Group) Commit(ctx context.Context, c Content) (files []*Piece, warnings []string, err error) {
	if err := cmp.Or(g.Doomed(), g.lost, g.undo()); err != nil {
		return nil, nil, fmt.Errorf("not committed: %w", err)
	}
	// The first directory decides for all, and one that cannot undo must not wait for another's word.
	dirs := slices.Concat(slices.DeleteFunc(slices.Clone(g.Dirs), (*Dir).Renames), slices.DeleteFunc(slices.Clone(g.Dirs), func(d *Dir) bool { return !d.Renames() }))
	journals := make([]*journal, len(dirs))
	for _, d := range g.Dirs {
		p, err := d.plan(ctx, c)
		if err != nil {
			return nil, nil, err
		}
		// The kernel reports a failed writeback once, so a second sync would pass.
		g.lost = d.st.Sync(p.durable()...)
		if g.lost != nil {
			return nil, nil, g.lost
		}
		j := p.journal(dirs)
		if err := d.work.pub.prepare(j, p); err != nil {
			return nil, nil, err
		}
		journals[j.Index], files = j, append(files, p.files...)
		c.Receipt = nil // which only the first directory gets
		if warning := p.keptAll(); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	if err := interrupt.Shield(ctx); err != nil {
		return nil, nil, err
	}
	if err := g.publish(journals); err != nil {
		if g.undo() != nil {
			return nil, nil, fmt.Errorf("%w; the next job on this directory settles the commit", err)
		}
		return nil, nil, err
	}
	return files, warnings, nil
}

// publish shows all the data before any _SUCCESS. To decide a renamer's directory
// is to move that in, so those wait until the others have finished.
func (g *Group) publish(journals []*journal) error {
	g.unsettled = journals
	lasting := slices.DeleteFunc(slices.Clone(journals), func(j *journal) bool { return j.work.pub.renames() })
	err := steps(
		func() error {
			return inStep(journals, (*journal).checkLock, (*journal).write, (*journal).apply, (*journal).checkLock)
		},
		func() error { return inStep(lasting, (*journal).decide) },
		func() error {
			g.decided = len(lasting) > 0
			return inStep(lasting, (*journal).finish, (*journal).checkLock)
		},
		func() error { return inStep(journals[len(lasting):], (*journal).decide) },
		func() error { return inStep(journals, (*journal).mark) })
	if err == nil {
		g.decided, g.unsettled = true, nil
	}
	return err
}

// undo takes back a commit that failed. The first directory goes last, since it speaks for all.
func (g *Group) undo() error {
	if g.decided && g.unsettled != nil {
		return errors.New("its commit is half done, and cannot be undone")
	}
	backward := slices.Clone(g.unsettled)
	slices.Reverse(backward)
	err := inStep(backward, (*journal).checkLock, (*journal).undecide, (*journal).undo)
	if err == nil {
		g.unsettled = nil
	}
	return err
}

// inStep takes every directory through each step before the next step begins.
func inStep(journals []*journal, steps ...func(*journal) error) error {
	for _, step := range steps {
		for _, j := range journals {
			if err := step(j); err != nil {
				return err
			}
		}
	}
	return nil
}

// Abandon is for a job that ends with no commit. Plain directories are put back as
// they were if abort is set, and else keep their files and gain those of the packs.
func (g *Group) Abandon(abort bool, packs []*Piece) error {
	err := g.undo()
	for _, d := range g.Dirs {
		switch {
		case !d.Plain || d.Stage == nil || g.unsettled != nil || d.lock.Check() != nil:
		case abort:
			err = cmp.Or(err, d.abortPlain())
		default:
			err = cmp.Or(err, d.closePlain(packs))
		}
	}
	return err
}

// Release unlocks the directories, and removes those that the job made and left
// empty. The job's work goes too, unless keepWork is set or a commit needs settling.
func (g *Group) Release(keepWork bool) (err error) {
	for _, d := range g.Dirs {
		err = cmp.Or(err, d.release(keepWork || g.unsettled != nil))
	}
	for _, d := range slices.SortedFunc(slices.Values(g.Dirs), func(a, b *Dir) int { return len(b.loc) - len(a.loc) }) {
		if !g.decided {
			d.removeIfCreated()
		}
	}
	return err
}
