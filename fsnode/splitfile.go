package fsnode

import (
	"context"
	"io"
	"os"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/hanwen/go-fuse/v2/splice"

	"mrfs/reader"
	"mrfs/split"
)

// dir is in/NAME.
func (in *input) dir() fs.InodeEmbedder {
	name := func(i int) string { return in.Splits[i].Name }
	ahead := newLookahead(in)
	dir := newLazyDir(in.tree, len(in.Splits), name, in.index, func(i int, f *lazyFile) {
		in.describe(in.Splits[i], f)
		f.wanted = func() { ahead.wanted(i) }
	})
	ahead.file = dir.file
	return dir
}

// describe makes f show a split.
func (in *input) describe(s split.Split, f *lazyFile) {
	f.perm, f.modified, f.estimate = in.perm(s), lastModified(s), estimateSize(s)
	f.load = func() (*contents, error) { return in.tree.loadSplit(f.name, s) }
	f.eager = func() bool {
		if in.alwaysExact {
			return true
		}
		access, err := in.tree.cfg.Opener.Access(s)
		return err == nil && access == reader.Probed
	}
}

// estimateSize errs high, since a tool that trusts it must not stop short.
func estimateSize(s split.Split) int64 {
	const textGrowth, compressedGrowth, slack = 4, 100, 1 << 20
	size := int64(slack)
	for _, p := range s.Parts {
		growth := int64(compressedGrowth)
		if s.Reader.IsText() && s.Reader.CodecOf(p.File.Path) == "" {
			growth = textGrowth
		}
		rendered := growth * (p.End - p.Start)
		// In plain text, this allows for a record in every byte.
		size += rendered + rendered/textGrowth*keyLength(s, p)
	}
	return size
}

// keyLength is the most that the option key puts before each of a part's records.
func keyLength(s split.Split, p split.Part) int64 {
	switch s.Reader.Key {
	case "path":
		return int64(len(p.File.Path) + len("\t"))
	case "offset":
		return int64(len("9223372036854775807\t"))
	}
	return 0
}

// largeSplit is the stored size from which a decoded split gets a file of its own in the cache.
const largeSplit = 1 << 20

func (t *tree) loadSplit(name string, s split.Split) (*contents, error) {
	opener := t.cfg.Opener
	layout, err := opener.Layout(s)
	if err != nil {
		return nil, err
	}
	c := &contents{}
	var open func() (fs.FileHandle, error)
	if layout != nil {
		c.size = layout.Size
		open = func() (fs.FileHandle, error) {
			view, err := layout.Open()
			return &plainHandle{readerHandle{t, name, view, c.size}, view}, err
		}
	} else {
		load := t.cache.Load
		if storedSize(s) >= largeSplit {
			load = t.cache.LoadLarge
		}
		stream, err := load(t.ctx, func() (io.ReadCloser, error) { return opener.Open(s) })
		if err != nil {
			return nil, err
		}
		c.size, c.cached = stream.Size(), stream.Size()
		open = func() (fs.FileHandle, error) {
			data := stream.Open()
			return &decodedHandle{readerHandle{t, name, data, c.size}, data.File()}, nil
		}
	}
	c.open = func() (fs.FileHandle, error) {
		// The kernel may answer every read from its cache, so this is the time to look.
		if err := opener.CheckSplit(s); err != nil {
			return nil, err
		}
		handle, err := open()
		if err == nil {
			t.splitsOpened.Add(1)
		}
		return handle, err
	}
	return c, nil
}

// A plainHandle is an open split that is stored as it is shown. What lies in a
// local file goes to the kernel without a copy.
//
// It has no passthrough, even for a split that is one whole file. The kernel would
// read a growing log past its planned end, and take a truncation for the file's end.
type plainHandle struct {
	readerHandle
	view *split.View
}

func (h *plainHandle) Read(ctx context.Context, dest []byte, off int64) (fuse.ReadResult, syscall.Errno) {
	dest = h.clip(dest, off)
	h.tree.bytesRead.Add(int64(len(dest)))
	var result fuse.ReadResult
	if file, at := h.view.Locate(off, int64(len(dest))); file != nil {
		result = spliceWhole(file, at, len(dest))
	}
	if result == nil {
		return h.readerHandle.Read(ctx, dest, off)
	}
	if err := h.view.Check(); err != nil {
		result.Done()
		return nil, h.tree.failRead(h.name, err)
	}
	return result, 0
}

// A decodedHandle is an open split in the cache. If it has a file there, the kernel
// reads that: by itself under passthrough, and else through a splice.
type decodedHandle struct {
	readerHandle
	file *os.File // may be nil
}

var _ fs.FilePassthroughFder = (*decodedHandle)(nil)

// PassthroughFd is asked when a file is opened that nobody else has open. The
// kernel refuses a file that is open both with passthrough and without, which
// cannot come about: a split keeps its file while it is open, and never regains it.
func (h *decodedHandle) PassthroughFd() (int, bool) {
	if h.file == nil || !h.tree.passthrough {
		return 0, false
	}
	h.tree.bytesRead.Add(h.size) // its reads will not come to us
	return int(h.file.Fd()), true
}

func (h *decodedHandle) Read(ctx context.Context, dest []byte, off int64) (fuse.ReadResult, syscall.Errno) {
	dest = h.clip(dest, off)
	h.tree.bytesRead.Add(int64(len(dest)))
	if h.file != nil {
		if result := spliceWhole(h.file, off, len(dest)); result != nil {
			return result, 0
		}
	}
	return h.readerHandle.Read(ctx, dest, off)
}

// spliceWhole is nil unless it got all n bytes. With fuse.ReadResultFd, a short
// read would go unseen and reach the reader as NULs.
func spliceWhole(file *os.File, off int64, n int) fuse.ReadResult {
	pipe, err := splice.Get()
	if err != nil {
		return nil
	}
	// An unaligned range touches one page more.
	if pipe.Grow(n+os.Getpagesize()) == nil {
		if got, err := pipe.LoadFromAt(file.Fd(), n, off); err == nil && got == n {
			return fuse.ReadResultPipe(pipe, n)
		}
	}
	splice.Done(pipe)
	return nil
}
