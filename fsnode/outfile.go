package fsnode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"mrfs/outputs"
)

type outFile struct{ outNode }

var _ fs.NodeOpener = (*outFile)(nil)

func (f *outFile) Open(_ context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	handle, err := f.node.Open(flags&syscall.O_ACCMODE != syscall.O_RDONLY)
	if err != nil {
		return nil, 0, f.errno("", err)
	}
	fh, openFlags := f.opened(handle, flags)
	return fh, openFlags, 0
}

func (f *outFile) opened(handle *outputs.Handle, flags uint32) (*outHandle, uint32) {
	writes := flags&syscall.O_ACCMODE != syscall.O_RDONLY
	h := &outHandle{file: f, handle: handle, appends: writes && flags&syscall.O_APPEND != 0}
	if h.appends {
		// Each write must reach us as its writer made it, to be held to the line's end.
		return h, fuse.FOPEN_DIRECT_IO
	}
	return h, 0
}

type outHandle struct {
	file    *outFile
	handle  *outputs.Handle
	appends bool
	// appender is the thread that last appended.
	appender atomic.Uint32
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
	if caller, _ := fuse.FromContext(ctx); h.appends && caller.Pid != pageCachePid {
		h.appender.Store(caller.Pid)
		return uint32(len(data)), h.file.errno("", h.handle.Append(data, off))
	}
	n, err := h.handle.WriteAt(data, off)
	return uint32(n), h.file.errno("", err)
}

// Flush comes with each close, and before it returns; Release comes after. A
// child that closes what it inherited must not land its parent's unfinished line.
func (h *outHandle) Flush(ctx context.Context) syscall.Errno {
	if caller, _ := fuse.FromContext(ctx); livesApart(h.appender.Load(), caller.Pid) {
		return 0
	}
	return h.file.errno("", h.handle.Flush())
}

// livesApart reports whether a thread is alive, and in another process than other.
func livesApart(thread, other uint32) bool {
	exists := func(path string) bool { return syscall.Access(path, syscall.F_OK) == nil }
	threads := fmt.Sprintf("/proc/%d/task/", thread)
	return thread != other && thread != 0 && other != 0 && !exists(fmt.Sprint(threads, other)) && exists(threads)
}

func (h *outHandle) Fsync(context.Context, uint32) syscall.Errno {
	return h.file.errno("", h.handle.Sync())
}

func (h *outHandle) Release(context.Context) syscall.Errno {
	return h.file.errno("", h.handle.Close())
}
