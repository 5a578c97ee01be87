package outputs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"mrfs/internal/output/commit"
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
	dead, err := j.group.Settle()
	if err != nil || len(j.cfg.Outputs) == 0 {
		return err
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
func (j *Job) checkNotCommitted(dead []string) error {
	appends := slices.ContainsFunc(j.cfg.Outputs, func(o Output) bool { return o.IfExists == commit.Append })
	if j.cfg.Fingerprint == "" || !appends && !j.cfg.Resume {
		return nil
	}
	var last result.Manifest
	for _, o := range j.tasks.outputs {
		var err error
		if last, err = result.ReadManifest(j.cfg.Store, o.Dir); err != nil || last.Fingerprint != j.fingerprint() {
			return err
		}
		if _, err := j.cfg.Store.Stat(store.Join(o.Dir, result.SuccessName)); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
	// A job that died after it had cleared up cannot be told from one that ended well.
	if diedUnseen := appends && j.cfg.Resume; !slices.Contains(dead, last.Job) && !diedUnseen {
		return nil
	}
	j.group.Forget(last.Job)
	return ErrCommitted
}

// fingerprint adds the outputs' options to the caller's.
func (j *Job) fingerprint() string {
	if j.cfg.Fingerprint == "" {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %s", j.cfg.Fingerprint, j.tasks.spec.key())))
}

// SaveState stores the caller's state for [Config.Resume]. From then on Close
// keeps the committed tasks.
func (j *Job) SaveState(state []byte) error {
	t, err := j.Tasks()
	if err != nil {
		return err
	}
	err = j.home().SaveState(savedState{t.spec, state})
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
	past, err := j.group.Dirs[0].PastWork()
	if err != nil {
		return err
	}
	for _, work := range slices.Backward(past) {
		var saved savedState
		if found, err := work.ReadState(&saved); err != nil {
			return err
		} else if !found {
			continue
		}
		if saved.Spec.key() != j.tasks.spec.key() {
			return errors.New("cannot resume: the outputs or their options have changed; run the job again without --resume")
		}
		j.tasks.spec.JobID, j.state = work.JobID, saved.State
		j.hasTasks.Store(true)
		j.resumable.Store(true)
		return work.DropDamagedTasks(j.group.Dirs)
	}
	return nil
}
