package fsnode

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"mrfs/internal/mount/records"
	"mrfs/split"
)

// tableRecords are the records of a split in any format but whole.
type tableRecords struct {
	split        split.Split
	values, keys *records.Table
}

func newTableRecords(t *tree, s split.Split) *tableRecords {
	r := &tableRecords{split: s, values: t.records.Table(s)}
	r.keys = r.values
	if !r.keyIsPath() {
		r.keys = r.values.WithKeys()
	}
	return r
}

// keyIsPath: the option key chooses the key of records that have none of their own.
func (r *tableRecords) keyIsPath() bool {
	o := r.split.Reader
	return o.Key == "path" && !o.Traits().Keyed
}

func (r *tableRecords) count(ctx context.Context, dir *recordDir) (int64, syscall.Errno) {
	n, err := detached(ctx, dir.tree, r.values.Count)
	return n, dir.tree.recordErrno(dir.name, err)
}

// read returns the bytes of a record's file, and the record.
func (r *tableRecords) read(ctx context.Context, t *tree, id recordID) (data []byte, record records.Record, err error) {
	table := r.values
	if id.key {
		table = r.keys
	}
	record, held := table.Held(id.number - 1)
	if !held {
		record, err = detached(ctx, t, func(ctx context.Context) (records.Record, error) { return table.Record(ctx, id.number-1) })
	}
	switch {
	case !id.key:
		return record.Value, record, err
	case r.keyIsPath():
		return []byte(r.split.Parts[record.Part].File.Path), record, err
	}
	return record.Key, record, err
}

func (t *tree) recordErrno(name string, err error) syscall.Errno {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, records.ErrNoSuchRecord):
		return syscall.ENOENT
	case errors.Is(err, context.Canceled):
		return syscall.EINTR
	}
	return t.failRead(name, err)
}

func (r *tableRecords) lookup(ctx context.Context, dir *recordDir, id recordID, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	data, _, err := r.read(ctx, dir.tree, id)
	if err != nil {
		return nil, dir.tree.recordErrno(dir.pathOf(id), err)
	}
	file := &recordFile{dir: dir, records: r, id: id, size: int64(len(data))}
	out.Attr = file.attr()
	node := dir.NewInode(ctx, file, fs.StableAttr{Mode: syscall.S_IFREG, Ino: dir.inoOf(id)})
	dir.tree.recordNodes.add(node)
	return node, 0
}

// A recordFile is a record's value or key. It holds the bytes only while it is open.
type recordFile struct {
	fs.Inode
	readOnly
	dir     *recordDir
	records *tableRecords
	id      recordID
	size    int64
}

var _ interface {
	fs.NodeGetattrer
	fs.NodeOpener
} = (*recordFile)(nil)

func (f *recordFile) attr() fuse.Attr {
	return f.dir.tree.attr(syscall.S_IFREG|f.dir.perm, f.size, f.dir.modified)
}

func (f *recordFile) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	out.Attr = f.attr()
	return 0
}

func (f *recordFile) Open(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	if flags&syscall.O_ACCMODE != syscall.O_RDONLY {
		return nil, 0, syscall.EROFS
	}
	t, name := f.dir.tree, f.dir.pathOf(f.id)
	data, record, err := f.records.read(ctx, t, f.id)
	if err == nil {
		err = f.records.values.Check(record)
	}
	if err != nil {
		return nil, 0, t.recordErrno(name, err)
	}
	return &readerHandle{t, name, bytes.NewReader(data), f.size}, fuse.FOPEN_KEEP_CACHE | fuse.FOPEN_NOFLUSH, 0
}

// A pruner asks the kernel to forget nodes, which it would otherwise keep until
// memory is short. Linux before 6.18 does not know the request. Invalidating
// entries would work there, but takes the directory's lock: a server that is
// killed while it waits for that never dies.
type pruner struct {
	mu           sync.Mutex
	older, newer []*fs.Inode
}

const pruneBatch = 4096

func (p *pruner) add(node *fs.Inode) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.newer = append(p.newer, node); len(p.newer) == pruneBatch {
		go node.NotifyPrune(p.older) //nolint:errcheck // it only saves memory
		p.older, p.newer = p.newer, nil
	}
}
