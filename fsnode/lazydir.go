package fsnode

import (
	"context"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// A lazyDir holds n lazyFiles, each made when it is first looked up.
type lazyDir struct {
	readOnlyDir
	n        int
	firstIno uint64
	name     func(i int) string
	index    func(name string) int // -1 if there is none
	// describe fills in what is particular to a file.
	describe func(i int, f *lazyFile)

	mu    sync.Mutex
	files map[int]*lazyFile
}

var _ interface {
	fs.NodeLookuper
	fs.NodeOpendirHandler
} = (*lazyDir)(nil)

func newLazyDir(t *tree, n int, name func(int) string, index func(string) int, describe func(int, *lazyFile)) *lazyDir {
	return &lazyDir{
		readOnlyDir: readOnlyDir{tree: t}, n: n, firstIno: t.newInos(n),
		name: name, index: index, describe: describe, files: map[int]*lazyFile{},
	}
}

func (d *lazyDir) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	i := d.index(name)
	if i < 0 {
		return nil, syscall.ENOENT
	}
	return d.file(i).lookup(ctx, &d.Inode, out)
}

func (d *lazyDir) file(i int) *lazyFile {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files[i] == nil {
		d.files[i] = &lazyFile{
			tree: d.tree, name: d.Path(nil) + "/" + d.name(i), ino: d.firstIno + uint64(i),
			perm: 0o444, modified: d.tree.started,
		}
		d.describe(i, d.files[i])
	}
	return d.files[i]
}

func (d *lazyDir) OpendirHandle(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return listingOf(d.n, func(i int) fuse.DirEntry {
		return fuse.DirEntry{Name: d.name(i), Mode: syscall.S_IFREG, Ino: d.firstIno + uint64(i)}
	}), 0, 0
}
