package fsnode

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// A recordsDir is records/NAME: a directory a split, made when it is first looked up.
type recordsDir struct {
	readOnlyDir
	in       *input
	firstIno uint64

	mu     sync.Mutex
	splits map[int]splitRecords
}

var _ interface {
	fs.NodeLookuper
	fs.NodeOpendirHandler
} = (*recordsDir)(nil)

func (in *input) recordsDir() fs.InodeEmbedder {
	return &recordsDir{readOnlyDir: readOnlyDir{tree: in.tree}, in: in, firstIno: in.tree.newInos(len(in.Splits)), splits: map[int]splitRecords{}}
}

func (d *recordsDir) OpendirHandle(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return listingOf(len(d.in.Splits), func(i int) fuse.DirEntry {
		return fuse.DirEntry{Name: d.in.Splits[i].Name, Mode: syscall.S_IFDIR, Ino: d.firstIno + uint64(i)}
	}), 0, 0
}

func (d *recordsDir) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	i := d.in.index(name)
	if i < 0 {
		return nil, syscall.ENOENT
	}
	s := d.in.Splits[i]
	dir := &recordDir{tree: d.tree, name: "records/" + d.in.Name + "/" + name, ino: d.firstIno + uint64(i), perm: d.in.perm(s), modified: lastModified(s)}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.splits[i] != nil:
	case s.Reader.Traits().OneRecord:
		d.splits[i] = newWholeRecord(d.in, s, dir)
	default:
		d.splits[i] = newTableRecords(d.tree, s)
	}
	dir.records, out.Attr = d.splits[i], dir.attr()
	return d.NewInode(ctx, dir, fs.StableAttr{Mode: syscall.S_IFDIR, Ino: dir.ino}), 0
}

// splitRecords is what is known of one split's records. It outlives their nodes.
type splitRecords interface {
	count(ctx context.Context, dir *recordDir) (int64, syscall.Errno)
	lookup(ctx context.Context, dir *recordDir, id recordID, out *fuse.EntryOut) (*fs.Inode, syscall.Errno)
}

// A recordID is a record's number, from 1, and which of its two files is meant.
type recordID struct {
	number int64
	key    bool
}

// A record's number takes this many bits of its inode number.
const recordBits = 35

// parseRecordID takes a number as it is listed, or without the padding.
func parseRecordID(name string) (id recordID, ok bool) {
	digits, key := strings.CutSuffix(name, ".key")
	n, err := strconv.ParseUint(digits, 10, recordBits)
	id = recordID{int64(n), key}
	return id, err == nil && n > 0 && (digits[0] != '0' || name == id.String())
}

func (id recordID) String() string {
	if id.key {
		return fmt.Sprintf("%09d.key", id.number)
	}
	return fmt.Sprintf("%09d", id.number)
}

// A recordDir is records/NAME/SPLIT.
type recordDir struct {
	fs.Inode
	readOnly
	tree     *tree
	name     string // in the mount
	ino      uint64
	perm     uint32 // of its files
	modified time.Time
	records  splitRecords
}

var _ interface {
	fs.NodeGetattrer
	fs.NodeLookuper
	fs.NodeOpendirHandler
} = (*recordDir)(nil)

// attr keeps out whoever may not read the records, since a listing shows their lengths.
func (d *recordDir) attr() fuse.Attr {
	return d.tree.attr(syscall.S_IFDIR|d.perm|d.perm>>2, 0, d.modified)
}

func (d *recordDir) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	out.Attr = d.attr()
	return 0
}

// inoOf needs no table, and lies far above what newInos gives.
func (d *recordDir) inoOf(id recordID) uint64 {
	ino := (d.ino<<recordBits | uint64(id.number)) << 1
	if id.key {
		ino++
	}
	return ino
}

func (d *recordDir) pathOf(id recordID) string { return d.name + "/" + id.String() }

func (d *recordDir) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	id, ok := parseRecordID(name)
	if !ok {
		return nil, syscall.ENOENT
	}
	return d.records.lookup(ctx, d, id, out)
}

// OpendirHandle counts before the first entry. An interrupt in the middle of a
// reply would make go-fuse drop a later entry.
func (d *recordDir) OpendirHandle(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	count := int64(-1)
	return &listing{entry: func(ctx context.Context, i int) (*fuse.DirEntry, syscall.Errno) {
		if count < 0 {
			n, errno := d.records.count(ctx, d)
			if errno != 0 {
				return nil, errno
			}
			count = n
		}
		if id := (recordID{number: int64(i) + 1}); id.number <= count {
			return &fuse.DirEntry{Name: id.String(), Mode: syscall.S_IFREG, Ino: d.inoOf(id)}, 0
		}
		return nil, 0
	}}, 0, 0
}
