package fsnode

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	outtree "mrfs/internal/output/tree"
	"mrfs/outputs"
)

type outFile struct {
	outNode
	flushed flushedLines
	pages   outPages
}

var _ fs.NodeOpener = (*outFile)(nil)

func (f *outFile) pathInMount() string { return f.top + f.node.Path() }

func (f *outFile) Open(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	writes := flags&syscall.O_ACCMODE != syscall.O_RDONLY
	f.flushed.awaitClosed()
	handle, err := f.node.Open(writes)
	if err != nil {
		return nil, 0, f.errno("", err)
	}
	// Its writes may never reach us, and go by a size that counts the unfinished lines.
	if writes && flags&syscall.O_APPEND == 0 {
		if err := (*outtree.Handle)(handle).LandLines(); err != nil {
			_ = handle.Close()
			return nil, 0, f.errno("", err)
		}
	}
	fh, openFlags := f.opened(ctx, handle, flags)
	return fh, openFlags, 0
}

func (f *outFile) opened(ctx context.Context, handle *outputs.Handle, flags uint32) (*outHandle, uint32) {
	writes := flags&syscall.O_ACCMODE != syscall.O_RDONLY
	h := &outHandle{file: f, handle: handle, appends: writes && flags&syscall.O_APPEND != 0, opener: threadOf(ctx)}
	f.pages.opened()
	switch {
	case h.appends:
		// Each write must reach us as its writer made it, to be held to the line's end.
		return h, fuse.FOPEN_DIRECT_IO
	case !writes && f.tree.passthrough && (*outtree.Handle)(handle).FileHoldsLines():
		// This overrides passthrough, which would read only the lines that have landed.
		return h, fuse.FOPEN_DIRECT_IO
	}
	return h, 0
}

type outHandle struct {
	file    *outFile
	handle  *outputs.Handle
	appends bool
	// opener is the thread that opened the file, and appender the one that last
	// appended, which left the descriptor at position.
	opener   uint32
	appender atomic.Uint32
	position atomic.Int64
}

var _ interface {
	fs.FileReader
	fs.FileWriter
	fs.FileFlusher
	fs.FileFsyncer
	fs.FileReleaser
	fs.FilePassthroughFder
} = (*outHandle)(nil)

func (h *outHandle) PassthroughFd() (int, bool) {
	if backing := h.handle.Backing(); backing != nil && h.file.tree.passthrough {
		return int(backing.Fd()), true
	}
	return 0, false
}

func (h *outHandle) Read(_ context.Context, dest []byte, off int64) (fuse.ReadResult, syscall.Errno) {
	n, err := h.handle.ReadAt(dest, off)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, h.file.errno("", err)
	}
	return fuse.ReadResultData(dest[:n]), 0
}

func (h *outHandle) Write(ctx context.Context, data []byte, off int64) (uint32, syscall.Errno) {
	thread := threadOf(ctx)
	if !h.appends || thread == pageCachePid {
		n, err := h.handle.WriteAt(data, off)
		return uint32(n), h.file.errno("", err)
	}
	h.file.flushed.remove(h)
	h.file.flushed.awaitClosed()
	h.appender.Store(thread)
	h.position.Store(off + int64(len(data)))
	return uint32(len(data)), h.file.errno("", h.handle.Append(data, off))
}

func (h *outHandle) holdsLine() bool { return (*outtree.Handle)(h.handle).HoldsLine() }

// Flush comes with the close of each copy of the descriptor, so it leaves an
// unfinished line for Release to land. See [flushedLines].
func (h *outHandle) Flush(context.Context) syscall.Errno {
	if h.holdsLine() {
		h.file.flushed.add(h)
		return 0
	}
	return h.file.errno("", h.handle.Flush())
}

func (h *outHandle) Fsync(context.Context, uint32) syscall.Errno {
	return h.file.errno("", h.handle.Sync())
}

func (h *outHandle) Release(context.Context) syscall.Errno {
	defer h.file.pages.closed(&h.file.Inode)
	defer h.file.flushed.remove(h)
	return h.file.errno("", h.handle.Close())
}
