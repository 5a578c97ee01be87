package fsnode

import (
	"context"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// readOnly refuses every change. Without it go-fuse would let rm succeed.
type readOnly struct{}

var _ interface {
	fs.NodeSetattrer
	fs.NodeCreater
	fs.NodeMkdirer
	fs.NodeUnlinker
	fs.NodeRmdirer
	fs.NodeRenamer
} = readOnly{}

func (readOnly) Setattr(context.Context, fs.FileHandle, *fuse.SetAttrIn, *fuse.AttrOut) syscall.Errno {
	return syscall.EROFS
}

func (readOnly) Create(context.Context, string, uint32, uint32, *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	return nil, nil, 0, syscall.EROFS
}

func (readOnly) Mkdir(context.Context, string, uint32, *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return nil, syscall.EROFS
}

func (readOnly) Unlink(context.Context, string) syscall.Errno { return syscall.EROFS }

func (readOnly) Rmdir(context.Context, string) syscall.Errno { return syscall.EROFS }

func (readOnly) Rename(context.Context, string, fs.InodeEmbedder, string, uint32) syscall.Errno {
	return syscall.EROFS
}

// readOnlyDir is the base of every directory that users cannot change.
type readOnlyDir struct {
	fs.Inode
	readOnly
	tree *tree
}

var _ fs.NodeGetattrer = (*readOnlyDir)(nil)

func (d *readOnlyDir) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	out.Attr = d.tree.dirAttr()
	return 0
}

// A fixedDir holds directories that are known when it is made.
type fixedDir struct {
	readOnlyDir
	subdirs map[string]fs.InodeEmbedder
}

var _ fs.NodeOnAdder = (*fixedDir)(nil)

func newFixedDir(t *tree, subdirs map[string]fs.InodeEmbedder) *fixedDir {
	return &fixedDir{readOnlyDir{tree: t}, subdirs}
}

func (d *fixedDir) OnAdd(ctx context.Context) {
	for name, node := range d.subdirs {
		d.AddChild(name, d.NewPersistentInode(ctx, node, fs.StableAttr{Mode: syscall.S_IFDIR, Ino: d.tree.newInos(1)}), false)
	}
}

// A listing reads a directory whose entries are computed, not kept.
type listing struct {
	// entry gives nil past the last.
	entry func(ctx context.Context, i int) (*fuse.DirEntry, syscall.Errno)
	next  int
}

var _ interface {
	fs.FileReaddirenter
	fs.FileSeekdirer
} = (*listing)(nil)

// listingOf lists n entries that are known at once.
func listingOf(n int, entry func(i int) fuse.DirEntry) *listing {
	return &listing{entry: func(_ context.Context, i int) (*fuse.DirEntry, syscall.Errno) {
		if i >= n {
			return nil, 0
		}
		return new(entry(i)), 0
	}}
}

func (l *listing) Readdirent(ctx context.Context) (*fuse.DirEntry, syscall.Errno) {
	entry, errno := l.entry(ctx, l.next)
	if entry != nil {
		l.next++
		entry.Off = uint64(l.next)
	}
	return entry, errno
}

func (l *listing) Seekdir(_ context.Context, off uint64) syscall.Errno {
	l.next = int(off)
	return 0
}
