package fsnode

import (
	"context"
	"errors"
	"io"
	"path"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// contents are a read-only file's bytes, once their size is known.
type contents struct {
	size int64
	open func() (fs.FileHandle, error)
	// cached is the room that they need in the cache of decoded splits.
	cached int64
}

// A lazyFile is a read-only file whose size takes work to learn. Until then it
// has an estimate, which only a listing is shown. Open and stat wait for the size
// and answer ESTALE, upon which the kernel looks the name up again and gets a
// node with the true size.
//
// They wait, rather than the lookup, because the kernel makes everyone else who
// looks up that name wait too, and no signal ends that.
type lazyFile struct {
	tree     *tree
	name     string // in the mount
	ino      uint64
	perm     uint32
	modified time.Time
	estimate int64
	// load runs detached, one call at a time, until it succeeds.
	load func() (*contents, error)
	// eager says whether a lookup should wait for load too. It may be nil.
	eager func() bool
	// gate, which may be nil, comes before load. It is given up with the wait.
	// Passing it has effects, so only Open does, and stat shows the estimate.
	gate func(context.Context) error
	// wanted, which may be nil, is told when a caller waits for the file or opens it.
	wanted func()

	mu       sync.Mutex
	contents *contents
	loading  *loading
	failed   bool
}

type loading struct {
	done chan struct{}
	err  error
}

func (f *lazyFile) loaded() *contents {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.contents
}

// wait returns the error of a failed load, or the errno of an interrupted wait.
func (f *lazyFile) wait(ctx context.Context) (syscall.Errno, error) {
	if f.gate != nil {
		waiting, stop := untilStopped(ctx)
		err := f.gate(waiting)
		stop()
		if errors.Is(err, context.Canceled) {
			return syscall.EINTR, nil
		}
		if err != nil {
			return 0, err
		}
	}
	l := f.startLoad()
	if l == nil {
		return 0, nil
	}
	f.want()
	if errno := await(ctx, l.done); errno != 0 {
		return errno, nil
	}
	return 0, l.err
}

func (f *lazyFile) want() {
	if f.wanted != nil {
		f.wanted()
	}
}

// startLoad returns the load that is under way, or nil if the file is loaded.
func (f *lazyFile) startLoad() *loading {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.contents == nil && f.loading == nil {
		f.loading = &loading{done: make(chan struct{})}
		f.tree.loads.begin()
		go f.runLoad(f.loading)
	}
	return f.loading
}

// hasFailed reports whether the last load failed.
func (f *lazyFile) hasFailed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failed
}

func (f *lazyFile) runLoad(l *loading) {
	c, err := f.load()
	f.tree.loads.end()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.contents, f.loading, f.failed, l.err = c, nil, err != nil, err
	close(l.done)
}

// lookup gives the node for what is known of the size now.
func (f *lazyFile) lookup(ctx context.Context, parent *fs.Inode, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	if f.eager != nil && f.loaded() == nil && f.eager() {
		// A failure is left for Open to report: ls reads nothing.
		if errno, _ := f.wait(ctx); errno != 0 {
			return nil, errno
		}
	}
	node, generation := newLazyNode(f, f.loaded()), uint64(2)
	if node.contents == nil {
		generation = 1
		out.SetEntryTimeout(uncached)
		out.SetAttrTimeout(uncached)
	}
	out.Attr = node.attr()
	return parent.NewInode(ctx, node, fs.StableAttr{Mode: syscall.S_IFREG, Ino: f.ino, Gen: generation}), 0
}

// A lazyNode is a lazyFile with one size: the estimate, if contents is nil.
type lazyNode struct {
	fs.Inode
	readOnly
	file     *lazyFile
	contents *contents
	pages    pages
}

var _ interface {
	fs.NodeGetattrer
	fs.NodeOpener
	fs.NodeReader
	fs.NodeReleaser
} = (*lazyNode)(nil)

func newLazyNode(f *lazyFile, c *contents) *lazyNode {
	n := &lazyNode{file: f, contents: c}
	if c != nil {
		n.pages = pages{node: &n.Inode, name: f.name, size: c.size}
	}
	return n
}

func (n *lazyNode) attr() fuse.Attr {
	size := n.file.estimate
	if n.contents != nil {
		size = n.contents.size
	}
	return n.file.tree.attr(syscall.S_IFREG|n.file.perm, size, n.file.modified)
}

func (n *lazyNode) Getattr(ctx context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	out.Attr = n.attr()
	if n.contents != nil {
		return 0
	}
	out.SetTimeout(uncached)
	f := n.file
	if f.gate != nil || f.hasFailed() || isListing(threadOf(ctx), path.Dir(f.name)) {
		return 0
	}
	errno, err := f.wait(ctx)
	if errno == 0 && err == nil {
		return syscall.ESTALE
	}
	return errno // a failure is left for Open to report: stat reads nothing
}

func (n *lazyNode) Open(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	f := n.file
	if flags&syscall.O_ACCMODE != syscall.O_RDONLY {
		return nil, 0, syscall.EROFS
	}
	if n.contents == nil {
		switch errno, err := f.wait(ctx); {
		case errno != 0:
			return nil, 0, errno
		case err != nil:
			return nil, 0, f.tree.failRead(f.name, err)
		}
		return nil, 0, syscall.ESTALE
	}
	handle, err := n.contents.open()
	if err != nil {
		return nil, 0, f.tree.failRead(f.name, err)
	}
	n.pages.opened()
	f.tree.openBytes.Add(n.contents.cached)
	f.want()
	return handle, fuse.FOPEN_KEEP_CACHE | fuse.FOPEN_NOFLUSH, 0
}

func (n *lazyNode) Read(ctx context.Context, handle fs.FileHandle, dest []byte, off int64) (fuse.ReadResult, syscall.Errno) {
	n.pages.read(off, int64(len(dest)), threadOf(ctx))
	return handle.(fs.FileReader).Read(ctx, dest, off)
}

func (n *lazyNode) Release(ctx context.Context, handle fs.FileHandle) syscall.Errno {
	n.file.tree.openBytes.Add(-n.contents.cached)
	n.file.tree.leftovers.add(&n.pages, n.pages.closed())
	return handle.(fs.FileReleaser).Release(ctx)
}

// A readerHandle is an open file that is read by copying.
type readerHandle struct {
	tree *tree
	name string
	data io.ReaderAt // closed on release, if it is an io.Closer
	size int64
}

var _ interface {
	fs.FileReader
	fs.FileReleaser
} = (*readerHandle)(nil)

// clip shortens a read's buffer to what the file holds from off.
func (h *readerHandle) clip(dest []byte, off int64) []byte {
	return dest[:max(min(int64(len(dest)), h.size-off), 0)]
}

func (h *readerHandle) Read(_ context.Context, dest []byte, off int64) (fuse.ReadResult, syscall.Errno) {
	dest = h.clip(dest, off)
	if n, err := h.data.ReadAt(dest, off); n < len(dest) {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return nil, h.tree.failRead(h.name, err)
	}
	return fuse.ReadResultData(dest), 0
}

func (h *readerHandle) Release(context.Context) syscall.Errno {
	if closer, ok := h.data.(io.Closer); ok {
		_ = closer.Close()
	}
	return 0
}
