package fsnode

import (
	"context"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"mrfs/internal/mount/cache"
	"mrfs/internal/mount/records"
)

// A tree is what all nodes of a mount share.
type tree struct {
	cfg     Config
	owner   fuse.Owner
	started time.Time
	// passthrough: the kernel may write to backing files itself. Otherwise the
	// mount has the writeback cache; it cannot have both.
	passthrough bool

	// ctx ends with the mount, and with it all detached work.
	ctx    context.Context
	cancel func()
	cache  *cache.Cache
	errors errorLog

	leftovers leftovers
	loads     loadCount
	// openBytes is the room in the cache that open files need.
	openBytes atomic.Int64

	records     *records.Pool
	recordNodes pruner

	lastIno      atomic.Uint64
	splitsOpened atomic.Int64
	bytesRead    atomic.Int64
}

func newTree(cfg Config, passthrough bool) *tree {
	t := &tree{
		cfg:         cfg,
		owner:       fuse.Owner{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())},
		started:     time.Now(),
		passthrough: passthrough,
		cache:       cache.New(cfg.Tmp, cfg.CacheSize),
		errors:      errorLog{echo: cfg.Log},
	}
	t.records = records.NewPool(cfg.Opener, t.cache)
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.lastIno.Store(1)
	return t
}

func (t *tree) close() {
	t.cancel()
	t.records.Close()
	t.cache.Close()
}

// newInos reserves n inode numbers and returns the first.
func (t *tree) newInos(n int) uint64 { return t.lastIno.Add(uint64(n)) - uint64(n) + 1 }

func (t *tree) failure() error {
	err := t.errors.firstFailure()
	if err == nil && t.cfg.Outputs != nil {
		err = t.cfg.Outputs.Failure()
	}
	if err == nil && t.cfg.Shuffle != nil {
		err = t.cfg.Shuffle.MapFiles().Failure()
	}
	return err
}

func (t *tree) counters() map[string]int64 {
	return map[string]int64{
		"splits_opened": t.splitsOpened.Load(),
		"bytes_read":    t.bytesRead.Load(),
		"errors":        t.errors.total(),
	}
}

// ioSize is the buffer that stdio, cat and cp choose for our files.
const ioSize = 128 << 10

func (t *tree) attr(mode uint32, size int64, modified time.Time) fuse.Attr {
	a := fuse.Attr{Mode: mode, Size: uint64(size), Nlink: 1, Owner: t.owner, Blksize: ioSize}
	// With too few blocks a file looks sparse, and tar -S archives it wrongly.
	a.Blocks = (a.Size + 511) / 512
	a.SetTimes(&modified, &modified, &modified)
	return a
}

func (t *tree) dirAttr() fuse.Attr { return t.attr(syscall.S_IFDIR|0o555, 0, t.started) }

// newRoot lays out the mount. Each subtree has files of its own.
func newRoot(t *tree) fs.InodeEmbedder {
	in, byRecord, meta := map[string]fs.InodeEmbedder{}, map[string]fs.InodeEmbedder{}, map[string]fs.InodeEmbedder{}
	for _, plan := range t.cfg.Plan.Inputs {
		splits := newInput(t, plan)
		in[plan.Name], byRecord[plan.Name], meta[plan.Name] = splits.dir(), splits.recordsDir(), splits.metaDir()
	}
	top := map[string]fs.InodeEmbedder{
		"in":      newFixedDir(t, in),
		"records": newFixedDir(t, byRecord),
		"out":     newOutDir(t),
		"meta":    newMetaDir(t, meta),
	}
	if t.cfg.Shuffle != nil {
		top["shuffle"] = newShuffleDir(t)
	}
	return newFixedDir(t, top)
}
