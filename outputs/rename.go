package outputs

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
			if moved.isDir() && n.showsDirs() {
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
			n.hideDir(rel)
		}
		return n.tree.failLocked(err)
	})
}

func (n *Node) checkMove(to *Node, newName string) (err error) {
	switch {
	case n == nil:
		return syscall.ENOENT
	case to.format != n.format:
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
		if moved.format.Routed() && !moved.format.Joined() && moved.dropped() {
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
	case n.format.Joined(): // its name is in no path
		return nil
	case n.spool != "" && (n.format.Routed() || n.settled != n.version):
		// It is delivered again, or at last, under its new name.
		pieces := n.pieces
		n.pieces = nil
		n.touch()
		n.enqueue()
		return n.dir.withdraw(pieces)
	case len(n.pieces) == 0: // its delivery failed
		return nil
	}
	p, rel := n.pieces[0], n.rel()+n.format.Ext
	if !n.dir.direct {
		p.Path = rel
		return nil
	}
	n.dir.mu.Lock()
	defer n.dir.mu.Unlock()
	return n.dir.place(p, rel, nil)
}
