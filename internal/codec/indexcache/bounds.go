package indexcache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

const (
	// maxBytes bounds the directory. It is looked at before a process's first
	// write, and again after each pruneEvery bytes.
	maxBytes   = 1 << 30
	pruneEvery = 64 << 20
	// maxUnsaved bounds the slots that the whole process keeps in memory.
	maxUnsaved = 16 << 20
	// diskBlock is the least that a slot takes, on disk or with its bookkeeping.
	diskBlock = 4 << 10
)

var room struct {
	sync.Mutex
	left int64 // bytes that may be written before the next pruning
}

func makeRoom(dir string, size int64) {
	room.Lock()
	defer room.Unlock()
	size += diskBlock
	if room.left < size {
		prune(dir, maxBytes-pruneEvery)
		room.left = pruneEvery
	}
	room.left -= size
}

// prune keeps the indexes that were used last, as far as they fit in limit.
func prune(dir string, limit int64) {
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range files {
		// An index is sparse, so its length says little.
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			limit -= max(stat.Blocks*512, diskBlock)
		}
		if limit < 0 {
			_ = os.Remove(filepath.Join(dir, info.Name()))
		}
	}
}

type slotName struct {
	index string
	slot  int64
}

// memory holds the newest slots that could not be saved. A job reads a file from
// its start to its end, so those are the ones that it needs.
type memory struct {
	mu    sync.Mutex
	slots map[slotName][]byte
	order []slotName
	size  int
}

var unsaved = memory{slots: map[slotName][]byte{}}

func (m *memory) get(name slotName) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.slots[name]
}

func (m *memory) put(name slotName, data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.slots[name] != nil {
		return
	}
	m.slots[name], m.order = data, append(m.order, name)
	m.size += len(data) + diskBlock
	for m.size > maxUnsaved {
		m.size -= len(m.slots[m.order[0]]) + diskBlock
		delete(m.slots, m.order[0])
		m.order = m.order[1:]
	}
}
