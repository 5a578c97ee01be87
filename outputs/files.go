package outputs

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"time"

	"mrfs/internal/output/tree"
)

// Roots returns each output's top directory, in the order of Config.Outputs.
func (j *Job) Roots() (roots []*Node) {
	for _, root := range j.files.Roots() {
		roots = append(roots, (*Node)(root))
	}
	return roots
}

// OnFailedDelivery has report called for each closed file that cannot be
// delivered, with its name as [Node.Path] gives it. No call is there to return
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

// A Node is a file or directory of an output, as its writers see it. Errors
// carry an errno. One that lost data also refuses the job's commit.
type Node tree.Node

// Attr describes a Node.
type Attr struct {
	Size     int64
	Perm     fs.FileMode
	Modified time.Time
}

// Path is the output's name, and the node's place in it.
func (n *Node) Path() string { return (*tree.Node)(n).Path() }

// Location is the output's directory.
func (n *Node) Location() string { return (*tree.Node)(n).Location() }

// Attr counts unfinished lines into a file's size.
func (n *Node) Attr() (Attr, error) {
	attr, err := (*tree.Node)(n).Attr()
	return Attr(attr), err
}

// SetPerm reaches the stored file only if that is written in place.
func (n *Node) SetPerm(perm fs.FileMode) error { return (*tree.Node)(n).SetPerm(perm) }

// SetModified reaches the stored file only if that is written in place.
func (n *Node) SetModified(modified time.Time) error { return (*tree.Node)(n).SetModified(modified) }

// Mkdir makes a directory in this one.
func (n *Node) Mkdir(name string, perm fs.FileMode) (*Node, error) {
	child, err := (*tree.Node)(n).Mkdir(name, perm)
	return (*Node)(child), err
}

// Create makes an empty file in this directory, and opens it for writing. While
// the spools are over their bound it first waits for deliveries.
func (n *Node) Create(ctx context.Context, name string, perm fs.FileMode) (*Node, *Handle, error) {
	child, h, err := (*tree.Node)(n).Create(ctx, name, perm)
	return (*Node)(child), (*Handle)(h), err
}

// Remove removes a file, with all that it delivered, or an empty directory.
func (n *Node) Remove(name string) error { return (*tree.Node)(n).Remove(name) }

// Rename moves a child into the directory to, in the place of what has newName there.
func (n *Node) Rename(name string, to *Node, newName string) error {
	return (*tree.Node)(n).Rename(name, (*tree.Node)(to), newName)
}

// Truncate sets a file's size.
func (n *Node) Truncate(size int64) error { return (*tree.Node)(n).Truncate(size) }

// Open opens a file. One whose spool has been dropped can only be written, and
// only after it has been truncated to nothing.
func (n *Node) Open(writable bool) (*Handle, error) {
	h, err := (*tree.Node)(n).Open(writable)
	return (*Handle)(h), err
}

// A Handle is one opening of a file. It ends in Close.
type Handle tree.Handle

// Backing is the local file, if the kernel may read and write it unwatched.
func (h *Handle) Backing() *os.File { return (*tree.Handle)(h).Backing() }

// ReadAt implements [io.ReaderAt].
func (h *Handle) ReadAt(p []byte, off int64) (int, error) { return (*tree.Handle)(h).ReadAt(p, off) }

// WriteAt implements [io.WriterAt].
func (h *Handle) WriteAt(p []byte, off int64) (int, error) { return (*tree.Handle)(h).WriteAt(p, off) }

// Append adds p to the file's end in whole lines, so that other handles' lines
// never tear them. seenSize is the file's size as the writer knows it.
func (h *Handle) Append(p []byte, seenSize int64) error { return (*tree.Handle)(h).Append(p, seenSize) }

// Flush lands an unfinished last line.
func (h *Handle) Flush() error { return (*tree.Handle)(h).Flush() }

// Sync makes a file that is written in place durable.
func (h *Handle) Sync() error { return (*tree.Handle)(h).Sync() }

// Close ends the handle. A spooled file is delivered soon after its last writer's.
func (h *Handle) Close() error { return (*tree.Handle)(h).Close() }
