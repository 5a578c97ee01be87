package outputs

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"path"
	"slices"

	"mrfs/store"
)

const (
	tasksVersion = 1
	stateName    = "state"
	recordName   = "record"
)

// Tasks is all that a process needs to write a job's outputs as one of its
// tasks. It can be sent to another machine with encoding/gob.
type Tasks struct{ spec tasksSpec }

type tasksSpec struct {
	JobID   string
	Outputs []Output // each Dir and IfExists as its directory has them
	Layout  layout
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (t Tasks) MarshalBinary() ([]byte, error) { return encodeVersioned(t.spec) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (t *Tasks) UnmarshalBinary(data []byte) error { return decodeVersioned(data, &t.spec) }

func encodeVersioned(v any) ([]byte, error) {
	buf := bytes.NewBuffer([]byte{tasksVersion})
	err := gob.NewEncoder(buf).Encode(v)
	return buf.Bytes(), err
}

func decodeVersioned(data []byte, v any) error {
	if len(data) == 0 || data[0] != tasksVersion {
		return errors.New("not written by this version of mrfs")
	}
	return gob.NewDecoder(bytes.NewReader(data[1:])).Decode(v)
}

func readVersioned(st store.Store, loc string, v any) error {
	data, err := store.ReadFile(st, loc)
	if err != nil {
		return err
	}
	if err := decodeVersioned(data, v); err != nil {
		return fmt.Errorf("%s: %w; run the job again without --resume", loc, err)
	}
	return nil
}

// Tasks lets tasks write to the job, which must have an output. Their results
// and private files are kept in the first output's directory.
func (j *Job) Tasks() (Tasks, error) {
	if len(j.dirs) == 0 {
		return Tasks{}, errors.New("tasks need an output")
	}
	j.hasTasks.Store(true)
	t := j.tasks()
	return t, j.st.mkdir(t.committedDir(""))
}

func (j *Job) tasks() Tasks {
	spec := tasksSpec{JobID: j.id, Layout: j.cfg.layout()}
	for _, d := range j.dirs {
		for _, f := range d.formats {
			o := f.Output
			o.IfExists = d.ifExists
			spec.Outputs = append(spec.Outputs, o)
		}
	}
	return Tasks{spec}
}

func (t Tasks) home() string { return workDir(t.spec.Outputs[0].Dir, t.spec.JobID) }

func (t Tasks) committedDir(task string) string { return store.Join(t.home(), "tasks", task) }

// SharedDir returns a location under _temporary for the caller's own files,
// which last as long as the committed tasks do. The caller makes it.
func (t Tasks) SharedDir() string { return store.Join(t.home(), "shared") }

// PrivateFile returns the location of a file that a committed task made with
// [Attempt.CreatePrivate].
func (t Tasks) PrivateFile(task, name string) string {
	return store.Join(t.committedDir(task), "private-"+name)
}

// A record is what one attempt committed.
type record struct {
	Task    string
	Attempt string
	Pieces  []*piece
	Result  []byte
}

func (t Tasks) record(st store.Store, task string) (*record, error) {
	r := new(record)
	return r, readVersioned(st, store.Join(t.committedDir(task), recordName), r)
}

// Committed returns the names of the committed tasks, in task order.
func (t Tasks) Committed(st store.Store) ([]string, error) {
	entries, err := st.List(t.committedDir(""))
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = path.Base(e.Path)
	}
	// m-99999 comes before m-100000, and that before r-00000.
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(a[0], b[0]), len(a)-len(b), cmp.Compare(a, b)) })
	return names, err
}

// Result returns what a task passed to [Attempt.Commit]. If it has not
// committed, the error matches [fs.ErrNotExist].
func (t Tasks) Result(st store.Store, task string) ([]byte, error) {
	r, err := t.record(st, task)
	return r.Result, err
}

func (t Tasks) records(st store.Store) ([]*record, error) {
	names, err := t.Committed(st)
	if err != nil {
		return nil, err
	}
	records := make([]*record, len(names))
	return records, inParallel(names, func(i int, task string) (err error) {
		records[i], err = t.record(st, task)
		return err
	})
}

// SaveState stores the caller's state for [Config.Resume]. From then on Close
// keeps the committed tasks.
func (j *Job) SaveState(state []byte) error {
	t, err := j.Tasks()
	if err != nil {
		return err
	}
	data, err := encodeVersioned(savedState{t.spec, state})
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
		if now := j.tasks().spec; !slices.Equal(saved.Spec.Outputs, now.Outputs) || saved.Spec.Layout != now.Layout {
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
