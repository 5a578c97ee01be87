package fsnode

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/hanwen/go-fuse/v2/fs"

	"mrfs/outputs"
)

// A Shuffle is what stands behind shuffle/.
type Shuffle interface {
	// MapFiles has one output, which is shuffle/map.
	MapFiles() *outputs.Job
	Partitions() int
	// Seal waits for open map files and refuses later changes, unless ctx ends first.
	Seal(ctx context.Context) error
	Sealed() bool
	// Partition streams a partition of a sealed shuffle, the same each time.
	Partition(i int) (io.ReadCloser, error)
}

// unsealedSize stands for a reduce file's size while nothing is known of it.
const unsealedSize = 1 << 30

func newShuffleDir(t *tree) fs.InodeEmbedder {
	s := t.cfg.Shuffle
	name := func(i int) string { return fmt.Sprintf("part-%05d", i) }
	index := func(text string) int {
		if i, _ := strconv.Atoi(strings.TrimPrefix(text, "part-")); i < s.Partitions() && name(i) == text {
			return i
		}
		return -1
	}
	reduce := newLazyDir(t, s.Partitions(), name, index, func(i int, f *lazyFile) {
		f.perm, f.estimate, f.gate, f.eager = 0o400, unsealedSize, s.Seal, s.Sealed
		f.load = func() (*contents, error) {
			stream, err := t.cache.Load(t.ctx, func() (io.ReadCloser, error) { return s.Partition(i) })
			if err != nil {
				return nil, err
			}
			return &contents{size: stream.Size(), cached: stream.Size(), open: func() (fs.FileHandle, error) {
				return &readerHandle{t, f.name, stream.Open(), stream.Size()}, nil
			}}, nil
		}
	})
	root := s.MapFiles().Roots()[0]
	_ = root.SetPerm(0o700) // under allow-other too, it may hold any input's records
	return newFixedDir(t, map[string]fs.InodeEmbedder{
		"map":    &outDir{outNode{tree: t, top: "shuffle/", node: root}},
		"reduce": reduce,
	})
}
