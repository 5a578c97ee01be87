package shell

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A pipe is our end of a pipe to or from a command.
//
// Waiting on a pipe wakes us for every 4 KiB that a tool such as awk moves,
// which nearly doubles its run time. So the descriptor stays out of Go's
// poller, and we nap for as long as the tool needs to move half of the pipe.
type pipe struct {
	fd       int
	capacity int
	// ended is an eventfd that turns readable when the command has ended.
	ended int
	nap   time.Duration
	// drained counts the bytes read. reading keeps it in step with what the pipe holds.
	drained int64
	reading sync.Mutex
	// waiting is set while the next move is the command's, and once we have closed the pipe.
	waiting atomic.Bool
}

const (
	minNap = 20 * time.Microsecond
	maxNap = 20 * time.Millisecond
	// Past 64 MiB of pipes, Linux gives an ordinary user tiny ones.
	allPipes = 32 << 20
	maxPipe  = 1 << 20
)

// newPipe returns our end and the command's. Ours is 0 to read, 1 to write.
func newPipe(ours, ended int) (*pipe, *os.File, error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe", err)
	}
	_ = unix.SetNonblock(fds[ours], true) // cannot fail on a new pipe
	return &pipe{fd: fds[ours], capacity: 64 << 10, ended: ended, nap: minNap}, os.NewFile(uintptr(fds[1-ours]), "pipe"), nil
}

// enlarge makes room for bulk data, if the system allows.
func (p *pipe) enlarge() {
	if size, err := unix.FcntlInt(uintptr(p.fd), unix.F_SETPIPE_SZ, min(maxPipe, allPipes/4/runtime.NumCPU())); err == nil {
		p.capacity = size
	}
}

func (p *pipe) close() {
	p.waiting.Store(true)
	_ = unix.Close(p.fd)
}

func (p *pipe) buffered() int {
	n, _ := unix.IoctlGetInt(p.fd, unix.TIOCINQ) // cannot fail on a pipe
	return n
}

// total is how many bytes the command has written.
func (p *pipe) total() int64 {
	p.reading.Lock()
	defer p.reading.Unlock()
	return p.drained + int64(p.buffered())
}

// read never blocks.
func (p *pipe) read(buf []byte) (int, error) {
	p.reading.Lock()
	defer p.reading.Unlock()
	n, err := unix.Read(p.fd, buf)
	p.drained += int64(max(n, 0))
	return n, err
}

// name is how /proc shows either end.
func (p *pipe) name() string {
	var stat unix.Stat_t
	_ = unix.Fstat(p.fd, &stat) // cannot fail on a pipe
	return fmt.Sprintf("pipe:[%d]", stat.Ino)
}

// hangsUpWithin waits until no process holds the command's end, and reports whether none does.
func (p *pipe) hangsUpWithin(wait time.Duration) bool {
	fds, timeout := []unix.PollFd{{Fd: int32(p.fd)}}, unix.NsecToTimespec(int64(wait))
	_, _ = unix.Ppoll(fds, &timeout, nil) // an interrupted poll only makes the caller ask again
	return fds[0].Revents != 0
}

// rest naps, then waits for event. It reports false once the command has ended.
func (p *pipe) rest(event int16) bool {
	fds := []unix.PollFd{{Fd: int32(p.ended), Events: unix.POLLIN}, {Fd: int32(p.fd), Events: event}}
	p.waiting.Store(true)
	defer p.waiting.Store(false)
	before := p.buffered()
	// An interrupted poll only makes the caller try early.
	timeout := unix.NsecToTimespec(int64(p.nap))
	_, _ = unix.Ppoll(fds[:1], &timeout, nil)
	if moved := max(p.buffered()-before, before-p.buffered()); moved > p.capacity/2 {
		p.nap = max(p.nap/2, minNap)
	} else if moved < p.capacity/4 {
		p.nap = min(p.nap+p.nap/4, maxNap)
	}
	_, _ = unix.Poll(fds, -1)
	return fds[0].Revents == 0
}

const drainBuffer = 256 << 10

var drainBuffers = sync.Pool{New: func() any { return new([drainBuffer]byte) }}

// drain copies the command's output to w. Once the command has ended it takes
// only what the pipe then holds: a daemon may keep the other end open for good.
func (p *pipe) drain(w io.Writer) error {
	whole := drainBuffers.Get().(*[drainBuffer]byte)
	defer drainBuffers.Put(whole)
	buf := whole[:min(p.capacity, drainBuffer)]
	for left := -1; left != 0; {
		n, err := p.read(buf)
		switch {
		case n == 0:
			return nil
		case n > 0:
			if _, err := w.Write(buf[:n]); err != nil {
				return err
			}
		case !errors.Is(err, unix.EAGAIN):
			return os.NewSyscallError("read", err)
		}
		if left > 0 {
			left = max(left-max(n, 0), 0)
		} else if n < len(buf) && !p.rest(unix.POLLIN) {
			left = p.buffered()
		}
	}
	return nil
}

// Stdin is a command's standard input. Its methods fail once the command has
// stopped reading, which is no failure of the command.
type Stdin struct {
	pipe   *pipe
	unread bool
}

var errUnread = errors.New("the command stopped reading its input")

// Write implements [io.Writer].
func (s *Stdin) Write(data []byte) (int, error) {
	done := 0
	for done < len(data) {
		n, err := unix.Write(s.pipe.fd, data[done:])
		if err == nil {
			done += n
		} else if err := s.recover(err); err != nil {
			return done, err
		}
	}
	return done, nil
}

// Splice passes on a range of a file without copying it, and fails with
// [io.ErrUnexpectedEOF] if the file ends first.
func (s *Stdin) Splice(f *os.File, offset, length int64) error {
	defer runtime.KeepAlive(f)
	fd := int(f.Fd())
	for end := offset + length; offset < end; {
		n, err := unix.Splice(fd, &offset, s.pipe.fd, nil, int(min(end-offset, maxPipe)), unix.SPLICE_F_NONBLOCK)
		switch {
		case errors.Is(err, unix.EINVAL): // a file system without splice
			n, err = io.Copy(s, io.NewSectionReader(f, offset, end-offset))
			offset += n
			if err == nil && offset < end {
				err = io.ErrUnexpectedEOF
			}
		case err != nil:
			err = s.recover(err)
		case n == 0:
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return fmt.Errorf("%s: offset %d: %w", f.Name(), offset, err)
		}
	}
	return nil
}

// recover returns nil when a write that failed with err is worth trying again.
func (s *Stdin) recover(err error) error {
	switch {
	case errors.Is(err, unix.EINTR), errors.Is(err, unix.EAGAIN) && s.pipe.rest(unix.POLLOUT):
		return nil
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EPIPE):
		s.unread = true
		return errUnread
	}
	return err
}
