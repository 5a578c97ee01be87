package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"mrfs/internal/identity"
	"mrfs/internal/output/encode"
	"mrfs/internal/versioned"
	"mrfs/store"
)

const (
	tasksFormat = versioned.Format(1)
	stateName   = "state"
	recordName  = "record"
)

// Tasks is all that a process needs to write a job's outputs as one of its
// tasks. It can be sent to another machine with encoding/gob.
type Tasks struct {
	spec    tasksSpec
	formats []*format
}

type tasksSpec struct {
	JobID   string
	Outputs []Output // each Dir and IfExists as its directory has them
	Layout  encode.Layout
}

// key is equal for jobs that write the same outputs in the same way.
func (s tasksSpec) key() string { return identity.Of(s.Outputs) + " " + identity.Of(s.Layout) }

// MarshalBinary implements [encoding.BinaryMarshaler].
func (t Tasks) MarshalBinary() ([]byte, error) { return tasksFormat.Encode(t.spec) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (t *Tasks) UnmarshalBinary(data []byte) (err error) {
	if err = tasksFormat.Decode(data, &t.spec); err == nil {
		t.formats, err = newFormats(nil, t.spec.Outputs, t.spec.Layout)
	}
	return err
}

func readVersioned(st store.Store, loc string, v any) error {
	data, err := store.ReadFile(st, loc)
	if err != nil {
		return err
	}
	if err := tasksFormat.Decode(data, v); err != nil {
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
	for _, f := range j.formats {
		spec.Outputs = append(spec.Outputs, Output(f.Options))
	}
	return Tasks{spec, j.formats}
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
