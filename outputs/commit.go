package outputs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"mrfs/internal/output/result"
	"mrfs/internal/output/route"
	"mrfs/store"
)

// A Total is what a job wrote to one output.
type Total struct {
	Name  string
	Dir   string
	Files int
	Bytes int64
}

// Commit publishes the job's files and committed tasks, durably, and ends the
// job. It returns a Total for each output.
//
// It is refused while a file is open for writing, and if any write or delivery
// failed. It gives up if ctx ends before its first change to a directory. After an
// error the directories hold what they held before, and the job must still be
// ended by Abort or Close.
func (j *Job) Commit(ctx context.Context, from Provenance) ([]Total, error) {
	j.ending.Lock()
	defer j.ending.Unlock()
	if j.ended {
		return nil, errEnded
	}
	plans, err := j.commit(ctx, from)
	if err != nil {
		j.files.unseal()
		return nil, err
	}
	// The result stands. What cannot be cleared now, the next job clears.
	_ = j.release(false)
	return j.totals(plans), nil
}

func (j *Job) commit(ctx context.Context, from Provenance) ([]*plan, error) {
	if err := j.files.seal(ctx); err != nil {
		return nil, err
	}
	if err := cmp.Or(j.files.failure(), j.undoCommit()); err != nil {
		return nil, fmt.Errorf("not committed: %w", err)
	}
	pieces, err := j.pieces()
	if err != nil {
		return nil, err
	}
	plans := make([]*plan, len(j.dirs))
	journals := make([]*journal, len(j.dirs))
	for i, d := range j.dirs {
		if plans[i], err = j.plan(ctx, d, pieces); err != nil {
			return nil, err
		}
		if journals[i], err = j.prepare(plans[i], i, from); err != nil {
			return nil, err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if err := j.publish(journals); err != nil {
		if undoErr := j.undoCommit(); undoErr != nil {
			return nil, fmt.Errorf("%w; the next job on this directory settles the commit", err)
		}
		return nil, err
	}
	return plans, nil
}

// pieces returns all that the job staged or showed, with packs in the order to join them.
func (j *Job) pieces() ([]*piece, error) {
	pieces, err := j.files.pieces()
	if err != nil || !j.hasTasks.Load() {
		return pieces, err
	}
	records, err := j.tasks().records(j.st)
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		pieces = append(pieces, r.Pieces...)
	}
	return pieces, nil
}

func (j *Job) plan(ctx context.Context, d *dir, pieces []*piece) (*plan, error) {
	if err := d.lock.Check(); err != nil {
		return nil, err
	}
	files, err := d.join(ctx, pieces)
	if err != nil {
		return nil, err
	}
	return newPlan(d, files, j.files.subdirs(d))
}

// join returns the directory's files among pieces, with its packs made into files.
func (d *dir) join(ctx context.Context, pieces []*piece) (files []*piece, err error) {
	s := &stage{st: d.st, dir: store.Join(d.work, commitName), tmp: d.stage.tmp}
	if err := steps(func() error { return d.st.removeAll(s.dir) }, func() error { return d.st.mkdir(s.dir) }); err != nil {
		return nil, err
	}
	likeness := map[string]string{}
	for _, f := range d.formats {
		likeness[f.Name] = f.Likeness()
	}
	packs := map[string][]route.Pack{}
	for _, p := range pieces {
		switch like, ours := likeness[p.Output]; {
		case ours && p.isPack():
			open := func() (route.Source, error) { return d.st.Open(p.At) }
			packs[like] = append(packs[like], route.Pack{Open: open, Runs: p.Runs})
		case ours:
			files = append(files, p)
		}
	}
	for _, f := range d.formats {
		joined, err := s.unpack(ctx, f, packs[f.Likeness()])
		if err != nil {
			return nil, f.Wrap(err)
		}
		delete(packs, f.Likeness())
		files = append(files, joined...)
	}
	return files, nil
}

// prepare stages the marks, makes the data durable and returns the journal.
func (j *Job) prepare(p *plan, index int, from Provenance) (*journal, error) {
	log := &journal{Version: journalVersion, Index: index, Aside: escapeAll(p.aside), Made: escapeAll(p.newDirs), dir: p.dir, jobID: j.id}
	for _, d := range j.dirs {
		log.Dirs = append(log.Dirs, escaped(d.loc))
	}
	manifestLoc, successLoc := log.staged(p.loc, result.ManifestName), log.staged(p.loc, result.SuccessName)
	durable := []string{manifestLoc, successLoc, log.staged(p.loc, ""), p.stage.dir, p.work, store.Dir(p.work), p.loc}
	for loc := p.loc; p.created != "" && store.Within(loc, p.created); loc = store.Dir(loc) {
		durable = append(durable, store.Dir(loc))
	}
	for rel := range p.made {
		durable = append(durable, p.at(rel))
	}
	for _, file := range p.files {
		if durable = append(durable, file.At); file.At != p.at(file.Path) {
			log.Moves = append(log.Moves, [2]escaped{escaped(p.rel(file.At)), escaped(file.Path)})
		}
	}
	log.Moves = append(log.Moves, [2]escaped{escaped(p.rel(manifestLoc)), result.ManifestName})
	data, err := p.manifest(j.id, j.fingerprint(), from)
	if err != nil {
		return nil, err
	}
	return log, steps(
		func() error { return j.st.putBytes(manifestLoc, data) },
		func() error { return j.st.putBytes(successLoc, nil) },
		func() error {
			// The kernel reports a failed writeback once, so a second try would pass.
			return j.files.fail(j.st.Sync(durable...))
		})
}

// publish takes every directory through each step before the next step begins.
func (j *Job) publish(journals []*journal) error {
	markSuccess := func(log *journal) error { return log.markSuccess(log.Index) }
	j.unsettled = journals
	for _, step := range []func(*journal) error{(*journal).checkLock, (*journal).write, (*journal).apply, (*journal).checkLock, markSuccess} {
		for _, log := range journals {
			if err := step(log); err != nil {
				return err
			}
		}
	}
	j.unsettled = nil
	return nil
}

// undoCommit takes back a commit that failed. The first directory's _SUCCESS goes
// last, since it speaks for all.
func (j *Job) undoCommit() error {
	for _, step := range []func(*journal) error{(*journal).checkLock, (*journal).unmarkSuccess, (*journal).undo} {
		for _, log := range slices.Backward(j.unsettled) {
			if err := step(log); err != nil {
				return err
			}
		}
	}
	j.unsettled = nil
	return nil
}

func (j *Job) totals(plans []*plan) []Total {
	totals := make([]Total, len(j.formats))
	byName := map[string]*Total{}
	for i, f := range j.formats {
		totals[i] = Total{Name: f.Name, Dir: j.cfg.Outputs[i].Dir}
		byName[f.Name] = &totals[i]
	}
	for _, p := range plans {
		for _, file := range p.files {
			byName[file.Output].Files++
			byName[file.Output].Bytes += file.Size
		}
	}
	return totals
}
