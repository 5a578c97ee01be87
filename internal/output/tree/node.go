package tree

import (
	"container/list"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	"mrfs/internal/output/commit"
	"mrfs/internal/output/encode"
	"mrfs/internal/output/result"
	"mrfs/internal/output/spool"
	"mrfs/store"
)

const maxName = 255

// A Node is a file or directory of an output, as its writers see it. Errors
// carry an errno. One that lost data also refuses the job's commit.
type Node struct {
	tree   *Tree
	output *encode.Output
	dir    *commit.Dir

	parent   *Node
	name     string
	children map[string]*Node // nil for a file
	removed  bool
	perm     fs.FileMode
	modified time.Time

	// pieces are what the file has become. One written in place is its one piece.
	pieces []*commit.Piece
	spool  string // empty if it is written in place, or has been dropped
	size   int64  // while it is closed

	open             *spool.File
	handles, writers int
	// unwatched: until the last handle closes, the kernel may write to open itself.
	unwatched bool

	// version counts changes; settled is the last that was delivered, or failed to be.
	version, settled int
	due              time.Time // when to deliver it; zero unless it is in the queue
	cutShort         func()    // the last delivery begun
	counted          int64     // into tree.spooled
	droppable        *list.Element
}

func (n *Node) isDir() bool { return n.children != nil }

// inPlace reports whether the file that a tool writes is itself the result.
func (n *Node) inPlace() bool { return commit.InPlace(n.dir.Traits(), n.output) }

func (n *Node) rel() string {
	if n.parent == nil {
		return "."
	}
	return path.Join(n.parent.rel(), n.name)
}

// Path is the output's name, and the node's place in it.
func (n *Node) Path() string {
	n.tree.mu.Lock()
	defer n.tree.mu.Unlock()
	return path.Join(n.output.Name, n.rel())
}

// Location is the output's directory.
func (n *Node) Location() string { return n.output.Dir }

// Traits are those of the output's store.
func (n *Node) Traits() store.Traits { return n.dir.Traits() }

// local is where a file's bytes are, or empty if they have been dropped.
func (n *Node) local() string {
	if n.inPlace() && len(n.pieces) > 0 {
		return n.pieces[0].At
	}
	return n.spool
}

// Attr describes a Node.
type Attr struct {
	Size     int64
	Perm     fs.FileMode
	Modified time.Time
}

// Attr counts unfinished lines into a file's size.
func (n *Node) Attr() (Attr, error) {
	n.tree.mu.Lock()
	defer n.tree.mu.Unlock()
	if n.open == nil {
		return Attr{n.size, n.perm, n.modified}, nil
	}
	info, err := n.open.Stat()
	if err != nil {
		return Attr{}, err
	}
	return Attr{info.Size() + n.open.Held(), n.perm, info.ModTime()}, nil
}

// change runs fn under the lock, unless the job has ended.
func (n *Node) change(fn func() error) error {
	n.tree.mu.Lock()
	defer n.tree.mu.Unlock()
	if n.tree.sealed {
		return ErrEnded
	}
	return fn()
}

// SetPerm reaches the stored file only if that is written in place. Its owner
// can always read it there, as the commit must.
func (n *Node) SetPerm(perm fs.FileMode) error {
	return n.change(func() error {
		n.perm = perm.Perm()
		if n.local() == "" || n.spool != "" {
			return nil
		}
		return os.Chmod(n.local(), n.perm|0o600)
	})
}

// SetModified reaches the stored file only if that is written in place.
func (n *Node) SetModified(modified time.Time) error {
	return n.change(func() error {
		n.modified = modified
		if n.local() == "" {
			return nil
		}
		return os.Chtimes(n.local(), time.Time{}, modified)
	})
}

// admit refuses a name that this directory cannot have.
func (n *Node) admit(name string) error {
	switch {
	case !n.isDir() || n.removed:
		return syscall.ENOENT
	case !result.IsRelative(name) || path.Base(name) != name:
		return syscall.EINVAL
	case len(n.output.MountedName(name)) > maxName:
		return syscall.ENAMETOOLONG
	}
	return n.dir.Admit(path.Join(n.rel(), name))
}

func (n *Node) newChild(name string, perm fs.FileMode) (*Node, error) {
	if n.children[name] != nil {
		return nil, syscall.EEXIST
	}
	child := &Node{tree: n.tree, output: n.output, dir: n.dir, parent: n, name: name, perm: perm.Perm(), modified: time.Now()}
	return child, n.admit(name)
}

// Mkdir makes a directory in this one.
func (n *Node) Mkdir(name string, perm fs.FileMode) (child *Node, err error) {
	err = n.change(func() error {
		if child, err = n.newChild(name, perm); err != nil {
			return err
		}
		child.children = map[string]*Node{}
		if err := child.checkFree(child.rel()); err != nil {
			return err
		}
		if err := child.showDir(); err != nil {
			return n.tree.failLocked(err)
		}
		n.children[name] = child
		return nil
	})
	return child, err
}

// showDir leaves out a routed output's directories, which only name writers.
func (n *Node) showDir() error {
	if n.output.Routed() {
		return nil
	}
	return n.dir.ShowDir(n.rel())
}

// Create makes an empty file in this directory, and opens it for writing. While
// the spools are over their bound it first waits for deliveries.
func (n *Node) Create(ctx context.Context, name string, perm fs.FileMode) (child *Node, h *Handle, err error) {
	t := n.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	if !n.inPlace() {
		if err := t.waitFor(ctx, func() bool { return t.spooled <= t.cacheSize || t.idle() }); err != nil {
			return nil, nil, syscall.EINTR
		}
	}
	if t.sealed {
		return nil, nil, ErrEnded
	}
	if child, err = n.newChild(name, perm); err != nil {
		return nil, nil, err
	}
	err = child.checkFree(child.rel())
	if err == nil {
		err = child.makeFile()
	}
	if err == nil {
		h, err = child.openLocked(true)
	}
	if err != nil {
		_ = child.discard()
		return nil, nil, t.failLocked(err)
	}
	n.children[name] = child
	return child, h, nil
}

// checkFree tells a writer at once what the commit would find, were the node at rel.
func (n *Node) checkFree(rel string) error {
	switch {
	case n.output.Routed():
		return nil
	case !n.isDir():
		return n.dir.CheckFree(n.output.MountedName(rel), false)
	}
	err := n.dir.CheckFree(rel, true)
	for name, child := range n.children {
		if err == nil {
			err = child.checkFree(path.Join(rel, name))
		}
	}
	return err
}

func (n *Node) makeFile() error {
	if !n.inPlace() {
		return n.newSpool()
	}
	p, err := n.dir.Stage.Put(n.output, n.rel(), func(io.Writer) error { return nil })
	n.pieces = []*commit.Piece{p}
	if err == nil {
		err = os.Chmod(p.At, n.perm|0o600)
	}
	if err != nil {
		return err
	}
	return n.dir.Add(n.pieces, nil)
}

// Remove removes a file, with all that it delivered, or an empty directory.
func (n *Node) Remove(name string) error {
	return n.change(func() error { return n.remove(name) })
}

func (n *Node) remove(name string) error {
	child := n.children[name]
	switch {
	case child == nil:
		return syscall.ENOENT
	case len(child.children) > 0:
		return syscall.ENOTEMPTY
	case child.isDir() && !n.output.Routed():
		n.dir.HideDir(child.rel())
	}
	delete(n.children, name)
	return n.tree.failLocked(child.discard())
}

func (n *Node) discard() error {
	n.removed = true
	n.touch()
	n.dropSpool()
	delete(n.tree.writing, n)
	n.tree.broadcast()
	pieces := n.pieces
	n.pieces = nil
	return n.dir.Withdraw(pieces)
}
