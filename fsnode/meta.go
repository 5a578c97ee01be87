package fsnode

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"mrfs/internal/cli/printable"
)

func (t *tree) contentsOf(name string, data []byte) *contents {
	size := int64(len(data))
	return &contents{size: size, open: func() (fs.FileHandle, error) {
		return &readerHandle{t, name, bytes.NewReader(data), size}, nil
	}}
}

func jsonLine(v any) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // our own types, into memory
	return line.Bytes()
}

const planName = "splits.tsv"

// metaDir is meta/NAME: a JSON file a split, then the plan.
func (in *input) metaDir() fs.InodeEmbedder {
	t, n := in.tree, len(in.Splits)
	name := func(i int) string {
		if i == n {
			return planName
		}
		return in.Splits[i].Name + ".json"
	}
	index := func(name string) int {
		base, isJSON := strings.CutSuffix(name, ".json")
		switch {
		case name == planName:
			return n
		case isJSON:
			return max(in.index(base), in.index(base+in.Suffix))
		}
		return -1
	}
	return newLazyDir(t, n+1, name, index, func(i int, f *lazyFile) {
		if i == n {
			f.load = func() (*contents, error) { return t.contentsOf(f.name, in.planTable()), nil }
			f.eager = func() bool { return true }
			return
		}
		s := in.Splits[i]
		f.perm, f.estimate = in.perm(s), int64(len(s.Parts))*syscall.PathMax
		f.eager = func() bool { return in.alwaysExact }
		f.load = func() (*contents, error) {
			description, err := t.cfg.Opener.Measure(s)
			if err != nil {
				return nil, err
			}
			return t.contentsOf(f.name, jsonLine(description)), nil
		}
	})
}

func (in *input) planTable() []byte {
	table := []byte("name\tpath\tstart\tlength\n")
	for _, s := range in.Splits {
		for _, p := range s.Parts {
			table = fmt.Appendf(table, "%s\t%s\t%d\t%d\n", printable.String(s.Name), printable.String(p.File.Path), p.Start, p.End-p.Start)
		}
	}
	return table
}

func (t *tree) status() []byte {
	type inputStatus struct {
		Format string `json:"format"`
		Files  int    `json:"files"`
		Bytes  int64  `json:"bytes"`
		Splits int    `json:"splits"`
	}
	inputs := map[string]inputStatus{}
	for _, in := range t.cfg.Plan.Inputs {
		inputs[in.Name] = inputStatus{in.Reader.Format, len(in.Files), in.StoredSize(), len(in.Splits)}
	}
	return jsonLine(map[string]any{
		"version": 1, "pid": os.Getpid(), "inputs": inputs,
		"counters": t.counters(), "failed": t.failure() != nil,
	})
}

// A metaDir is meta/: a directory an input, and the files that change.
type metaDir struct {
	*fixedDir
	live map[string]*liveFile
}

var _ interface {
	fs.NodeLookuper
	fs.NodeOpendirHandler
} = (*metaDir)(nil)

func newMetaDir(t *tree, inputs map[string]fs.InodeEmbedder) *metaDir {
	return &metaDir{newFixedDir(t, inputs), map[string]*liveFile{
		"status.json": {ino: t.newInos(1), read: t.status},
		"errors":      {ino: t.newInos(1), read: t.errors.contents},
	}}
}

func (d *metaDir) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	if live := d.live[name]; live != nil {
		return live.lookup(ctx, d, name, out), 0
	}
	if d.subdirs[name] == nil {
		return nil, syscall.ENOENT
	}
	out.Attr = d.tree.dirAttr()
	return d.subdirs[name].EmbeddedInode(), 0
}

func (d *metaDir) OpendirHandle(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	names := slices.Concat(slices.Sorted(maps.Keys(d.subdirs)), slices.Sorted(maps.Keys(d.live)))
	return listingOf(len(names), func(i int) fuse.DirEntry {
		if live := d.live[names[i]]; live != nil {
			return fuse.DirEntry{Name: names[i], Mode: syscall.S_IFREG, Ino: live.ino}
		}
		return fuse.DirEntry{Name: names[i], Mode: syscall.S_IFDIR, Ino: d.subdirs[names[i]].EmbeddedInode().StableAttr().Ino}
	}), 0, 0
}

// A liveFile is a new node whenever its contents have changed, so an open one stands still.
type liveFile struct {
	ino  uint64
	read func() []byte

	mu         sync.Mutex
	last       []byte
	generation uint64
}

func (l *liveFile) lookup(ctx context.Context, d *metaDir, name string, out *fuse.EntryOut) *fs.Inode {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := l.read(); !bytes.Equal(now, l.last) {
		l.last = now
		l.generation++
	}
	file := &lazyFile{tree: d.tree, name: "meta/" + name, perm: 0o444, modified: time.Now()}
	node := newLazyNode(file, d.tree.contentsOf(file.name, l.last))
	out.Attr = node.attr()
	out.SetEntryTimeout(uncached)
	return d.NewInode(ctx, node, fs.StableAttr{Mode: syscall.S_IFREG, Ino: l.ino, Gen: l.generation})
}
