package outputs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"

	"mrfs/internal/output/result"
	"mrfs/store"
)

// This file is about what a job makes of those that died before it.

// ErrCommitted is how [Open] says that the job is done already: the last commit
// has its [Config.Fingerprint], and running it again would repeat its records or
// is not what [Config.Resume] asks for.
var ErrCommitted = errors.New("this job had already committed, so nothing is left to do")

// takeOver settles the commits that died, and finds what there is to go on with.
func (j *Job) takeOver() error {
	dead := map[string]bool{} // by job id
	for _, d := range j.dirs {
		past, err := d.pastWork()
		if err != nil {
			return err
		}
		for _, work := range past {
			dead[path.Base(work.Path)] = true
			log, err := readJournal(d, path.Base(work.Path))
			if log != nil {
				err = log.settle()
			}
			if err != nil {
				return err
			}
		}
	}
	if len(j.dirs) == 0 {
		return nil
	}
	if j.cfg.Resume {
		if err := j.resume(); err != nil || j.resumable.Load() {
			return err
		}
	}
	return j.checkNotCommitted(dead)
}

// checkNotCommitted looks for this very job in the last commit. Its user cannot
// tell a death before the commit from one after it, and runs it again.
func (j *Job) checkNotCommitted(dead map[string]bool) error {
	appends := slices.ContainsFunc(j.dirs, func(d *dir) bool { return d.ifExists == ifExistsAppend })
	if j.cfg.Fingerprint == "" || !appends && !j.cfg.Resume {
		return nil
	}
	var last result.Manifest
	for _, d := range j.dirs {
		var err error
		if last, err = result.ReadManifest(d.st, d.loc); err != nil || last.Fingerprint != j.fingerprint() {
			return err
		}
		if whole, err := j.st.exists(d.at(result.SuccessName)); !whole {
			return err
		}
	}
	// One that died after clearing up looks like one that ended well.
	if diedUnseen := appends && j.cfg.Resume; !dead[last.Job] && !diedUnseen {
		return nil
	}
	for _, d := range j.dirs {
		if dead[last.Job] {
			_ = d.clearJob(last.Job) // or the next job does
		}
	}
	return ErrCommitted
}

// fingerprint adds the outputs' options to the caller's.
func (j *Job) fingerprint() string {
	if j.cfg.Fingerprint == "" {
		return ""
	}
	spec := j.tasks().spec
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %s", j.cfg.Fingerprint, spec.key())))
}

// SaveState stores the caller's state for [Config.Resume]. From then on Close
// keeps the committed tasks.
func (j *Job) SaveState(state []byte) error {
	t, err := j.Tasks()
	if err != nil {
		return err
	}
	data, err := tasksFormat.Encode(savedState{t.spec, state})
	if err == nil {
		err = j.st.swapIn(store.Join(t.home(), stateName), data)
	}
	if err == nil {
		j.resumable.Store(true)
	}
	return err
}

type savedState struct {
	Spec  tasksSpec
	State []byte
}

// State returns what the resumed job last saved, or nil if this job is new.
func (j *Job) State() []byte { return j.state }

// resume takes over the last job that saved its state.
func (j *Job) resume() error {
	past, err := j.dirs[0].pastWork()
	if err != nil {
		return err
	}
	for _, work := range slices.Backward(past) {
		var saved savedState
		if err := readVersioned(j.st, store.Join(work.Path, stateName), &saved); missing(err) {
			continue
		} else if err != nil {
			return err
		}
		if saved.Spec.key() != j.tasks().spec.key() {
			return errors.New("cannot resume: the outputs or their options have changed; run the job again without --resume")
		}
		j.id, j.state = path.Base(work.Path), saved.State
		j.hasTasks.Store(true)
		j.resumable.Store(true)
		return j.dropDamagedTasks()
	}
	return nil
}

// dropDamagedTasks forgets tasks whose files are gone, as when another job has
// since used one of the other directories.
func (j *Job) dropDamagedTasks() error {
	t := j.tasks()
	records, err := t.records(j.st)
	if err != nil {
		return err
	}
	return inParallel(records, func(_ int, r *record) error {
		for _, p := range r.Pieces {
			info, err := j.st.Stat(p.At)
			if missing(err) || err == nil && info.Size != p.Size {
				return j.st.move(t.committedDir(r.Task), store.Join(t.home(), "dropped-"+r.Attempt))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
