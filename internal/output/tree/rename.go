package tree

import (
	"cmp"
	"path"
	"slices"
	"syscall"
)

// Rename moves a child into the directory to, in the place of what has newName there.
func (n *Node) Rename(name string, to *Node, newName string) error {
	return n.change(func() error {
		child := n.children[name]
		if err := child.checkMove(to, newName); err != nil || to.children[newName] == child {
			return err
		}
		if to.children[newName] != nil {
			if err := to.remove(newName); err != nil {
				return err
			}
		}
		var left []string // directories, parents first
		child.walk(func(moved *Node) {
			if moved.isDir() && !n.output.Routed() {
				left = append(left, moved.rel())
			}
		})
		delete(n.children, name)
		child.parent, child.name, to.children[newName] = to, newName, child
		var err error
		child.walk(func(moved *Node) {
			err = cmp.Or(err, moved.follow())
		})
		for _, rel := range slices.Backward(left) {
			n.dir.HideDir(rel)
		}
		return n.tree.failLocked(err)
	})
}

func (n *Node) checkMove(to *Node, newName string) (err error) {
	switch {
	case n == nil:
		return syscall.ENOENT
	case to.output != n.output:
		return syscall.EXDEV // so mv copies it
	}
	switch old := to.children[newName]; {
	case old != nil && old.isDir() && !n.isDir():
		return syscall.EISDIR
	case old != nil && !old.isDir() && n.isDir():
		return syscall.ENOTDIR
	}
	for above := to; above != nil; above = above.parent {
		if above == n {
			return syscall.EINVAL
		}
	}
	n.walk(func(moved *Node) {
		if moved.boundToName() && moved.dropped() {
			err = moved.errDropped("renamed")
		}
	})
	if err = cmp.Or(err, to.admit(newName)); err != nil {
		return err
	}
	return n.checkFree(path.Join(to.rel(), newName))
}

// follow brings what a node has stored into line with its new path.
func (n *Node) follow() error {
	switch {
	case n.isDir():
		return n.showDir()
	case n.output.Joined(): // its name is in no path
		return nil
	case n.spool != "" && (n.boundToName() || n.settled != n.version):
		// It is delivered again, or at last, under its new name.
		pieces := n.pieces
		n.pieces = nil
		n.touch()
		n.enqueue()
		return n.dir.Withdraw(pieces)
	case len(n.pieces) == 0: // its delivery failed
		return nil
	}
	return n.dir.Rename(n.pieces[0], n.output.MountedName(n.rel()))
}

// boundToName reports whether a file must be delivered again if its name changes.
func (n *Node) boundToName() bool {
	return !n.output.Joined() && (n.output.Routed() || !n.dir.Renames())
}
