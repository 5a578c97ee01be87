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

func (t *tree) loadSplit(name string, s split.Split) (*contents, error) {
	opener := t.cfg.Opener
	layout, err := opener.Layout(s)
	if err != nil {
		return nil, err
	}
	var size, cached int64
	var open func() (io.ReaderAt, error)
	if layout != nil {
		size, open = layout.Size, func() (io.ReaderAt, error) { return layout.Open() }
	} else {
		stream, err := t.cache.Load(t.ctx, func() (io.ReadCloser, error) { return opener.Open(s) })
		if err != nil {
			return nil, err
		}
		size, open = stream.Size(), func() (io.ReaderAt, error) { return stream.Open(), nil }
		cached = size
	}
	return &contents{size: size, cached: cached, open: func() (fs.FileHandle, error) {
		// The kernel may answer every read from its cache, so this is the time to look.
		if err := opener.CheckSplit(s); err != nil {
			return nil, err
		}
		data, err := open()
		if err != nil {
			return nil, err
		}
		t.splitsOpened.Add(1)
		return &splitHandle{readerHandle{t, name, data, size}}, nil
	}}, nil
}

// A splitHandle is an open split. What lies in a local file goes to the kernel
// without a copy.
type splitHandle struct{ readerHandle }

func (h *splitHandle) Read(ctx context.Context, dest []byte, off int64) (fuse.ReadResult, syscall.Errno) {
	dest = h.clip(dest, off)
	h.tree.bytesRead.Add(int64(len(dest)))
	view, plain := h.data.(*split.View)
	var result fuse.ReadResult
	if plain {
		if file, at := view.Locate(off, int64(len(dest))); file != nil {
			result = spliceWhole(file, at, len(dest))
		}
	}
	if result == nil {
		return h.readerHandle.Read(ctx, dest, off)
	}
	if err := view.Check(); err != nil {
		result.Done()
		return nil, h.tree.failRead(h.name, err)
	}
	return result, 0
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
