package offheap

import (
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// Small is the most that a [Buffer] keeps on the heap.
const Small = 128 << 10

// A Buffer gathers bytes of any number, such as a line that arrives in pieces, and
// takes no more memory than that number. The zero value is empty. It must not be copied.
//
// Slices of it are valid until the next call that changes it, and only while the
// Buffer is reachable: one that is dropped without Free is freed by the collector.
type Buffer struct {
	data    []byte
	mapped  bool
	cleanup runtime.Cleanup
}

// Bytes returns what the buffer holds.
func (b *Buffer) Bytes() []byte { return b.data }

// Len returns how many bytes the buffer holds.
func (b *Buffer) Len() int { return len(b.data) }

// Append adds p.
func (b *Buffer) Append(p []byte) error {
	room, err := b.Extend(len(p))
	copy(room, p)
	return err
}

// Extend adds n bytes of any value, and returns them for the caller to fill.
func (b *Buffer) Extend(n int) ([]byte, error) {
	if n > cap(b.data)-len(b.data) {
		if err := b.grow(n); err != nil {
			return nil, err
		}
	}
	b.data = b.data[:len(b.data)+n]
	return b.data[len(b.data)-n:], nil
}

func (b *Buffer) grow(n int) (err error) {
	need := len(b.data) + n
	if !b.mapped && need <= Small {
		b.data = slices.Grow(b.data, n)
		return nil
	}
	var memory []byte
	size := need + need/4 + 8*Small
	if b.mapped {
		// The kernel moves the pages, and copies nothing.
		if memory, err = unix.Mremap(b.data[:cap(b.data)], size, unix.MREMAP_MAYMOVE); err != nil {
			return errNoRoom(size, err)
		}
	} else {
		if memory, err = Allocate(size); err != nil {
			return err
		}
		copy(memory, b.data)
	}
	b.cleanup.Stop()
	b.data, b.mapped, b.cleanup = memory[:len(b.data)], true, runtime.AddCleanup(b, Release, memory)
	return nil
}

// Reset empties the buffer, and keeps its memory for what comes next.
func (b *Buffer) Reset() { b.data = b.data[:0] }

// Free empties the buffer, and gives back any memory beyond [Small].
func (b *Buffer) Free() {
	if b.mapped {
		b.cleanup.Stop()
		Release(b.data[:cap(b.data)])
		*b = Buffer{}
	}
	b.Reset()
}
