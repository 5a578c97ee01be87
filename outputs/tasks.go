package outputs

import (
	"errors"
	"fmt"
	"slices"

	"mrfs/internal/base/identity"
	"mrfs/internal/output/commit"
	"mrfs/internal/output/encode"
	"mrfs/store"
)

// Tasks is all that a process needs to write a job's outputs as one of its
// tasks. It can be sent to another machine with encoding/gob.
type Tasks struct {
	spec    tasksSpec
	outputs []*encode.Output
	earlier *commit.Listings
}

type tasksSpec struct {
	JobID    string
	Outputs  []Output          // each Dir and IfExists as its directory has them
	Reserved map[string]string // by output: the characters that its store allows in no name
	Layout   encode.Layout
}

// key is equal for jobs that write the same outputs in the same way.
func (s tasksSpec) key() string { return identity.Of(s.Outputs) + " " + identity.Of(s.Layout) }

// prepare makes the spec's outputs ready to encode.
func (t *Tasks) prepare() error {
	t.outputs, t.earlier = nil, new(commit.Listings)
	for _, o := range t.spec.Outputs {
		if t.output(o.Name) != nil {
			return fmt.Errorf("two outputs are named %s", o.Name)
		}
		if err := o.Validate(); err != nil {
			return err
		}
		ready, err := encode.New(encode.Options(o), t.spec.Layout, t.spec.Reserved[o.Name])
		if err != nil {
			return encode.Options(o).Wrap(err)
		}
		t.outputs = append(t.outputs, ready)
	}
	return nil
}

// output returns nil for an unknown name.
func (t Tasks) output(name string) *encode.Output {
	if i := slices.IndexFunc(t.outputs, func(o *encode.Output) bool { return o.Name == name }); i >= 0 {
		return t.outputs[i]
	}
	return nil
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (t Tasks) MarshalBinary() ([]byte, error) { return commit.Stored.Encode(t.spec) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (t *Tasks) UnmarshalBinary(data []byte) error {
	if err := commit.Stored.Decode(data, &t.spec); err != nil {
		return err
	}
	return t.prepare()
}

// Tasks lets tasks write to the job, which must have an output. Their results
// and private files are kept in the first output's directory.
func (j *Job) Tasks() (Tasks, error) {
	if len(j.cfg.Outputs) == 0 {
		return Tasks{}, errors.New("tasks need an output")
	}
	if err := j.group.Doomed(); err != nil {
		return Tasks{}, err
	}
	j.hasTasks.Store(true)
	return j.tasks, j.home().AllowTasks()
}

// home is the job's work in its first directory. To name a location there needs no store.
func (t Tasks) home(st store.Store) commit.Work {
	return commit.WorkOf(st, t.outputs[0].Dir, t.spec.JobID)
}

func (j *Job) home() commit.Work { return j.tasks.home(j.cfg.Store) }

// SharedDir returns a location under _temporary for the caller's own files,
// which last as long as the committed tasks do. The caller makes it.
func (t Tasks) SharedDir() string { return t.home(nil).SharedDir() }

// PrivateFile returns the location of a file that a committed task made with
// [Attempt.CreatePrivate].
func (t Tasks) PrivateFile(task, name string) string { return t.home(nil).PrivateFile(task, name) }

// Committed returns the names of the committed tasks, in task order.
func (t Tasks) Committed(st store.Store) ([]string, error) { return t.home(st).Committed() }

// Result returns what a task passed to [Attempt.Commit]. If it has not
// committed, the error matches [fs.ErrNotExist].
func (t Tasks) Result(st store.Store, task string) ([]byte, error) {
	r, err := t.home(st).Record(task)
	return r.Result, err
}
