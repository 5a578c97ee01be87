package fsnode

import (
	"math"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// pageCachePid stands for the caller when the kernel writes cached pages back.
const pageCachePid = math.MaxUint32

// uncached is the timeout of an answer that the kernel must ask for each time.
// A node cannot give zero, which go-fuse replaces with the mount's default.
const uncached = time.Nanosecond

// rawFS passes on, to and from the kernel, what go-fuse's nodes cannot see or say.
type rawFS struct{ fuse.RawFileSystem }

// Writev is what go-fuse calls first for every write. It lets nodes tell the
// page cache's writes from a process's own: those come through any open handle,
// and may carry any pid.
func (r rawFS) Writev(cancel <-chan struct{}, in *fuse.WriteIn, data [][]byte) (uint32, fuse.Status) {
	if in.WriteFlags&fuse.WRITE_CACHE != 0 {
		in.Pid = pageCachePid
	}
	return r.RawFileSystem.Writev(cancel, in, data)
}

// Lookup turns uncached into zero. The kernel would round it up to a clock tick,
// which is long enough for the next command to be given a stale answer.
func (r rawFS) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	status := r.RawFileSystem.Lookup(cancel, in, name, out)
	if out.EntryTimeout() == uncached {
		out.SetEntryTimeout(0)
	}
	if out.AttrTimeout() == uncached {
		out.SetAttrTimeout(0)
	}
	return status
}

// GetAttr turns uncached into zero, as Lookup does.
func (r rawFS) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	status := r.RawFileSystem.GetAttr(cancel, in, out)
	if out.Timeout() == uncached {
		out.SetTimeout(0)
	}
	return status
}

// serve is fs.Mount, through rawFS.
func serve(dir string, root fs.InodeEmbedder, opts *fs.Options) (*fuse.Server, error) {
	server, err := connect(dir, rawFS{fs.NewNodeFS(root, opts)}, &opts.MountOptions)
	if err != nil {
		return nil, err
	}
	go server.Serve()
	return server, server.WaitMount()
}

// connect mounts, and keeps /dev/fuse from our children. When go-fuse mounts
// without fusermount, it opens the device without O_CLOEXEC. A child that then
// outlived the server would keep the mount waiting for answers for ever.
func connect(dir string, raw fuse.RawFileSystem, opts *fuse.MountOptions) (*fuse.Server, error) {
	if opts.DirectMountStrict {
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		defer closeDeviceOnExec()
	}
	return fuse.NewServer(raw, dir, opts)
}

func closeDeviceOnExec() {
	descriptors, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range descriptors {
		target, _ := os.Readlink("/proc/self/fd/" + entry.Name())
		fd, err := strconv.Atoi(entry.Name())
		if err == nil && target == "/dev/fuse" {
			syscall.CloseOnExec(fd)
		}
	}
}
