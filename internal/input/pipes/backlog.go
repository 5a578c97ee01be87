package pipes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"time"
)

const (
	// blockSize is the unit in which a backlog takes space, and gives it back.
	blockSize = 1 << 20
	// patience is how long a reader waits for a good amount of data, before it
	// makes do with what has come.
	patience = 20 * time.Millisecond
)

// A backlog holds what has come from a pipe and is still needed, under the
// offsets that it had in the pipe. It keeps blocks in one file, and fills the
// slots of released blocks again, so the file stays small however long the pipe
// is. Until a block is released, the file is simply a copy of the pipe.
//
// One goroutine writes to it, and any may read.
type backlog struct {
	file *os.File

	mu sync.Mutex
	// changed is closed and replaced when something that is waited for happens.
	changed chan struct{}
	extent
	// failure is why the pipe will not end well.
	failure error
	// The writer pauses at the size limit, and wakes the reader at the size awaited.
	limit, awaited int64
	// slots has each block that is held, by its number, and free the offsets of unused ones.
	slots map[int64]slot
	free  []int64
	lines int64
	// nextRelease is the first block that may still be released.
	nextRelease int64
}

// A slot is where in the file a block is.
type slot struct {
	at int64
	// linesBefore lets a line be numbered when those before it are gone.
	linesBefore int64
}

// An extent is how far a pipe has come.
type extent struct {
	size  int64
	ended bool
}

func newBacklog(file *os.File) *backlog {
	return &backlog{file: file, changed: make(chan struct{}), slots: map[int64]slot{}, limit: blockSize}
}

// wake needs the lock.
func (b *backlog) wake() {
	close(b.changed)
	b.changed = make(chan struct{})
}

var errUnwanted = errors.New("no more of the pipe is wanted")

// Write waits while the backlog is as long as it has been asked to be.
func (b *backlog) Write(data []byte) (written int, err error) {
	for written < len(data) {
		at, room, err := b.room()
		if err != nil {
			return written, err
		}
		n, err := b.file.WriteAt(data[written:min(len(data), written+int(room))], at)
		if err != nil {
			return written, fmt.Errorf("%w; choose another --tmp", err)
		}
		b.grow(data[written : written+n])
		written += n
	}
	return written, nil
}

// room returns where in the file the next bytes go, and how many fit there.
func (b *backlog) room() (at, room int64, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.size >= b.limit && !b.ended {
		changed := b.changed
		b.mu.Unlock()
		<-changed
		b.mu.Lock()
	}
	if b.ended {
		return 0, 0, errUnwanted
	}
	block, within := b.size/blockSize, b.size%blockSize
	if within == 0 {
		next := slot{at: int64(len(b.slots)) * blockSize, linesBefore: b.lines}
		if last := len(b.free) - 1; last >= 0 {
			next.at, b.free = b.free[last], b.free[:last]
		}
		b.slots[block] = next
	}
	return b.slots[block].at + within, blockSize - within, nil
}

func (b *backlog) grow(data []byte) {
	lines := countLines(data)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended {
		return
	}
	b.size, b.lines = b.size+int64(len(data)), b.lines+lines
	if b.size >= b.awaited {
		b.awaited = math.MaxInt64
		b.wake()
	}
}

// finish is the writer's last call.
func (b *backlog) finish(failure error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.ended {
		b.ended, b.failure = failure == nil, failure
		b.wake()
	}
}

// endAt treats the pipe as if it ended at an offset that it has reached.
func (b *backlog) endAt(size int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.extent, b.failure = extent{min(size, b.size), true}, nil
	b.wake()
}

// allow lets the writer go on to at least this size.
func (b *backlog) allow(size int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if size > b.limit {
		b.limit = size
		b.wake()
	}
}

func (b *backlog) now() extent {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.extent
}

// await waits until the pipe has reached a size, or has ended. Only one
// goroutine at a time may call it.
func (b *backlog) await(ctx context.Context, size int64) (extent, error) {
	b.allow(size + min(blockSize, math.MaxInt64-size))
	for {
		b.mu.Lock()
		now, failure, changed := b.extent, b.failure, b.changed
		b.awaited = size
		b.mu.Unlock()
		switch {
		case now.size >= size || now.ended:
			return now, nil
		case failure != nil:
			return now, failure
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return now, context.Cause(ctx)
		}
	}
}

// awaitMore waits for anything past the size seen, and briefly for so much more.
// So a fast pipe is looked at seldom, and a slow one soon.
func (b *backlog) awaitMore(ctx context.Context, seen, more int64) (extent, error) {
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if now, err := b.await(brief, seen+more); err == nil {
		return now, nil
	}
	return b.await(ctx, seen+1)
}

// keep exempts the start of the pipe from release.
func (b *backlog) keep(size int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.nextRelease = size/blockSize + 1
}

// release gives up the whole blocks before an offset.
func (b *backlog) release(before int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ; b.nextRelease < before/blockSize; b.nextRelease++ {
		b.free = append(b.free, b.slots[b.nextRelease].at)
		delete(b.slots, b.nextRelease)
	}
}

var errReleased = errors.New("that part of the pipe is no longer held")

// locate returns where in the file a byte is, and how many follow it there, itself included.
func (b *backlog) locate(offset int64) (at, length int64, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	slot, held := b.slots[offset/blockSize]
	switch within := offset % blockSize; {
	case offset >= b.size:
		return 0, 0, io.EOF
	case !held:
		return 0, 0, errReleased
	default:
		return slot.at + within, min(blockSize-within, b.size-offset), nil
	}
}

// each visits the stretches of the file that hold so many bytes from an offset.
func (b *backlog) each(offset, length int64, visit func(f *os.File, at, length int64) error) error {
	for end := offset + length; offset < end; {
		at, n, err := b.locate(offset)
		if err != nil {
			return err
		}
		n = min(n, end-offset)
		if err := visit(b.file, at, n); err != nil {
			return err
		}
		offset += n
	}
	return nil
}

// ReadAt never waits: what has not come yet is past the end.
func (b *backlog) ReadAt(p []byte, offset int64) (done int, err error) {
	err = b.each(offset, int64(len(p)), func(f *os.File, at, length int64) error {
		n, err := f.ReadAt(p[done:done+int(length)], at)
		done += n
		return err
	})
	return done, err
}
