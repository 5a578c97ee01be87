package route

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

const defaultMemory = 512 << 20

// A budget is the memory that all routing in this process shares. Half is for
// packers, a quarter for merges and a quarter for the files that they write.
type budget struct {
	forPackers    int64
	lent, packers atomic.Int64
	merges, files gate
}

var shared atomic.Pointer[budget]

func init() { LimitMemory(0) }

// LimitMemory bounds all routing that this process starts from now on, however many
// tasks and outputs route at once. With 0 the bound is 512 MiB.
func LimitMemory(bytes int64) {
	if bytes == 0 {
		bytes = defaultMemory
	}
	shared.Store(&budget{forPackers: bytes / 2, merges: newGate(bytes / 4), files: newGate(bytes / 4)})
}

// fairShare is what one packer may hold while the present ones are at work.
func (b *budget) fairShare() int64 { return b.forPackers / max(b.packers.Load(), 1) }

// lend gives a packer that holds so much n bytes more, if it can. A packer never
// waits for memory, since the others may be waiting for input: it writes a run instead.
func (b *budget) lend(held, n int64) bool {
	if held+n > b.fairShare() {
		return false
	}
	if b.lent.Add(n) > b.forPackers {
		b.lent.Add(-n)
		return false
	}
	return true
}

// A gate lets work through while its memory is within a size. Larger work goes alone.
type gate struct {
	size int64
	room *semaphore.Weighted
}

func newGate(size int64) gate {
	size = max(size, 1)
	return gate{size, semaphore.NewWeighted(size)}
}

func (g gate) enter(memory int64) (leave func()) {
	memory = min(memory, g.size)
	_ = g.room.Acquire(context.Background(), memory) // fails only when its context ends
	return func() { g.room.Release(memory) }
}
