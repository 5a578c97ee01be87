package fsnode

import (
	"context"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"mrfs/split"
)

// A wholeRecord is the one record of a split in the format whole. It may be of
// any length, so it is served as the split is. Its key is the file's path.
type wholeRecord struct{ value, key *lazyFile }

func newWholeRecord(in *input, s split.Split, dir *recordDir) wholeRecord {
	file := func(id recordID) *lazyFile {
		return &lazyFile{tree: in.tree, name: dir.pathOf(id), ino: dir.inoOf(id), perm: dir.perm, modified: dir.modified}
	}
	r := wholeRecord{file(recordID{1, false}), file(recordID{1, true})}
	in.describe(s.WithKey(""), r.value)
	r.key.contents = in.tree.contentsOf(r.key.name, []byte(s.Parts[0].File.Path))
	return r
}

func (wholeRecord) count(context.Context, *recordDir) (int64, syscall.Errno) { return 1, 0 }

func (r wholeRecord) lookup(ctx context.Context, dir *recordDir, id recordID, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	switch {
	case id.number != 1:
		return nil, syscall.ENOENT
	case id.key:
		return r.key.lookup(ctx, &dir.Inode, out)
	}
	return r.value.lookup(ctx, &dir.Inode, out)
}
