package outputs

import (
	"cmp"
	"context"

	"mrfs/internal/output/tree"
)

// A Node is a file or directory of an output, as its writers see it. A directory
// has Create, Mkdir, Rename and Remove; a file has Open and Truncate; both have
// Path, Location, Attr, SetPerm and SetModified. Errors carry an errno. One that
// lost data also refuses the job's commit.
type Node = tree.Node

// A Handle is one opening of a file, with ReadAt, WriteAt, Append, Flush, Sync and
// Backing. It ends in Close.
type Handle = tree.Handle

// Attr is a Node's Size, Perm and Modified time.
type Attr = tree.Attr

// Roots returns each output's top directory, in the order of Config.Outputs.
func (j *Job) Roots() []*Node { return j.files.Roots() }

// OnFailedDelivery has report called for each closed file that cannot be
// delivered, with its name as Node.Path gives it. No call is there to return
// that error to. report must not use the job.
func (j *Job) OnFailedDelivery(report func(name string, err error)) { j.files.OnFailedDelivery(report) }

// Failure is the first write or delivery that failed, or nil. An append to the
// files of a mount that never committed has failed from the start.
func (j *Job) Failure() error { return cmp.Or(j.group.Doomed(), j.files.Failure()) }

// WaitForWriters waits until no file is open for writing. If ctx ends first, the
// error names the files.
func (j *Job) WaitForWriters(ctx context.Context) error { return j.files.WaitForWriters(ctx) }

// Sync waits until every closed file is in its store, and returns the job's [Job.Failure].
func (j *Job) Sync(ctx context.Context) error { return j.files.Sync(ctx) }
