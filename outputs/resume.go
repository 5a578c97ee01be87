package outputs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
)

// takeOver settles the commits that died, and finds what there is to go on with.
func (j *Job) takeOver() error {
	dead, err := j.group.Settle()
	if err != nil || len(j.cfg.Outputs) == 0 {
		return err
	}
	if err := j.checkReceipts(); err != nil {
		return err
	}
	if j.cfg.Resume {
		if err := j.resume(); err != nil || j.resumable.Load() {
			return err
		}
	}
	for _, given := range slices.Compact([]string{j.cfg.Fingerprint, j.cfg.FormerFingerprint}) {
		if err := j.checkManifests(j.withOutputs(given), dead); err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) fingerprint() string { return j.withOutputs(j.cfg.Fingerprint) }

// withOutputs adds the outputs' options to a fingerprint of the caller's.
func (j *Job) withOutputs(fingerprint string) string {
	if fingerprint == "" {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %s", fingerprint, j.tasks.spec.key())))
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
