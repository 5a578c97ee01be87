package tree

import (
	"cmp"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"mrfs/internal/output/spool"
)

// A Handle is one opening of a file. It ends in Close.
type Handle struct {
	node     *Node
	writable bool
	appender *spool.Appender
}

// Open opens a file. One whose spool has been dropped can only be written, and
// only after it has been truncated to nothing.
func (n *Node) Open(writable bool) (*Handle, error) {
	t := n.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	switch err := n.checkFile(); {
	case err != nil:
		return nil, err
	case t.sealed && writable:
		return nil, ErrEnded
	case n.dropped() && !writable:
		return nil, n.errDropped("read")
	}
	h, err := n.openLocked(writable)
	if writable {
		err = t.failLocked(err)
	}
	return h, err
}

func (n *Node) checkFile() error {
	switch {
	case n.isDir():
		return syscall.EISDIR
	case n.removed && n.open == nil:
		return syscall.ESTALE // so the kernel looks the name up again
	}
	return nil
}

func (n *Node) openLocked(writable bool) (*Handle, error) {
	if n.open == nil && !n.dropped() {
		if err := n.openLocal(); err != nil {
			return nil, err
		}
		n.unwatched = n.handles == 0 && spool.HasAmpleRoom(n.open.File)
	}
	n.handles++
	if writable {
		n.writers++
		n.touch()
	}
	if writable && !n.removed {
		n.tree.writing[n] = true
	}
	return &Handle{node: n, writable: writable}, nil
}

func (n *Node) openLocal() error {
	f, err := os.OpenFile(n.local(), os.O_RDWR|unix.O_NOFOLLOW, 0)
	if err == nil {
		n.open = &spool.File{File: f, End: n.output.Dialect.End}
	}
	return err
}

// Backing is the local file, if the kernel may read and write it unwatched. All
// handles that are open on a file at one time give the same answer.
func (h *Handle) Backing() *os.File {
	n := h.node
	n.tree.mu.Lock()
	defer n.tree.mu.Unlock()
	if !n.unwatched {
		return nil
	}
	return n.open.File
}

// file is what a call works on, outside the lock.
func (h *Handle) file(write bool) (*spool.File, error) {
	n := h.node
	n.tree.mu.Lock()
	defer n.tree.mu.Unlock()
	switch {
	case write && n.tree.stopped():
		return nil, ErrEnded
	case n.open == nil && write:
		return nil, n.errDropped("extended")
	case n.open == nil:
		return nil, n.errDropped("read")
	case write && h.appender == nil:
		h.appender = n.open.NewAppender()
	}
	return n.open, nil
}

// ReadAt implements [io.ReaderAt].
func (h *Handle) ReadAt(p []byte, off int64) (int, error) {
	f, err := h.file(false)
	if err != nil {
		return 0, err
	}
	return f.ReadAt(p, off)
}

// WriteAt implements [io.WriterAt].
func (h *Handle) WriteAt(p []byte, off int64) (n int, err error) {
	f, err := h.file(true)
	if err == nil {
		n, err = f.WriteAt(p, off)
	}
	return n, h.failed(err)
}

// Append adds p to the file's end in whole lines, so that other handles' lines
// never tear them. seenSize is the file's size as the writer knows it.
func (h *Handle) Append(p []byte, seenSize int64) error {
	_, err := h.file(true)
	if err == nil {
		err = h.appender.Append(p, seenSize)
	}
	return h.failed(err)
}

// HoldsLine reports whether a handle has appended a line that is not finished.
func (h *Handle) HoldsLine() bool {
	h.node.tree.mu.Lock()
	appender := h.appender
	h.node.tree.mu.Unlock()
	return appender != nil && appender.Held() > 0
}

// FileHoldsLines reports whether HoldsLine is true of any handle on h's file.
func (h *Handle) FileHoldsLines() bool {
	f, err := h.file(false)
	return err == nil && f.Held() > 0
}

// Flush lands an unfinished last line.
func (h *Handle) Flush() error {
	n := h.node
	n.tree.mu.Lock()
	appender, file, unwatched := h.appender, n.open, n.unwatched && h.writable
	n.tree.mu.Unlock()
	if unwatched && spool.IsFull(file.File) {
		return h.failed(spool.ErrMayBeLost)
	}
	if appender == nil {
		return nil
	}
	return h.failed(appender.Flush())
}

// LandLines lands the unfinished lines of all handles on h's file.
func (h *Handle) LandLines() error {
	f, err := h.file(false)
	if err != nil { // its spool was dropped, so it holds none
		return nil
	}
	return h.failed(f.Land())
}

// Sync makes a file that is written in place durable. A spool is not the result.
func (h *Handle) Sync() error {
	f, err := h.file(false)
	if err != nil || !h.node.inPlace() {
		return nil
	}
	return h.failed(f.Sync())
}

func (h *Handle) failed(err error) error {
	if err == nil {
		return nil
	}
	where := "writing " + h.node.Path()
	if !h.node.inPlace() {
		where += " to its spool under --tmp"
	}
	return h.node.tree.fail(fmt.Errorf("%s: %w", where, err))
}

// Close ends the handle. A spooled file is delivered soon after its last writer's.
func (h *Handle) Close() error {
	err := h.Flush()
	n := h.node
	n.tree.mu.Lock()
	defer n.tree.mu.Unlock()
	if n.open != nil {
		info, statErr := n.open.Stat()
		err = cmp.Or(err, statErr)
		if statErr == nil {
			n.size, n.modified = info.Size(), info.ModTime()
		}
	}
	n.handles--
	if n.handles == 0 && n.open != nil {
		err = cmp.Or(err, n.open.Close())
		n.open, n.unwatched = nil, false
		n.tree.dropOldest() // which passes over open files
	}
	if h.writable {
		n.writers--
		if n.writers == 0 {
			delete(n.tree.writing, n)
			n.enqueue()
			n.tree.broadcast()
		}
	}
	return n.tree.failLocked(err)
}

// Truncate sets a file's size.
func (n *Node) Truncate(size int64) error {
	t := n.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopped() || t.sealed && n.writers == 0 {
		return ErrEnded
	}
	if err := n.checkFile(); err != nil {
		return err
	}
	err := n.truncate(size)
	if err == nil {
		n.size = size
		n.touch()
		n.enqueue()
	}
	return t.failLocked(err)
}

func (n *Node) truncate(size int64) error {
	if n.dropped() {
		if size > 0 {
			return n.errDropped("extended")
		}
		if err := n.newSpool(); err != nil || n.handles == 0 {
			return err
		}
		return n.openLocal()
	}
	if n.open != nil {
		return cmp.Or(n.open.Land(), n.open.Truncate(size))
	}
	return os.Truncate(n.local(), size)
}
