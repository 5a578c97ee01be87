package fsnode

import (
	"errors"
	"fmt"
	"sync"
	"syscall"

	"mrfs/internal/cli/printable"
)

const maxErrorLines = 10_000

// An errorLog is meta/errors: an errno cannot carry a cause.
type errorLog struct {
	echo func(line string)

	mu      sync.Mutex
	text    []byte
	count   int64
	failure error
}

func (l *errorLog) add(name string, err error, failed bool) {
	line := printable.String(name + ": " + err.Error())
	l.mu.Lock()
	defer l.mu.Unlock()
	if failed && l.failure == nil {
		l.failure = err
	}
	switch l.count++; {
	case l.count > maxErrorLines:
		return
	case l.count == maxErrorLines:
		line = fmt.Sprintf("meta/errors: after %d errors, only status.json counts further ones", maxErrorLines-1)
	}
	l.text = append(append(l.text, line...), '\n')
	if l.echo != nil {
		l.echo(line)
	}
}

func (l *errorLog) contents() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text
}

func (l *errorLog) total() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.count
}

func (l *errorLog) firstFailure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

// fail logs a call that lost or withheld data, after which there is no commit.
// name is the file's path in the mount.
func (t *tree) fail(name string, err error) syscall.Errno {
	t.errors.add(name, err, true)
	return errnoOf(err)
}

// failRead is fail with EIO whatever the cause: ENOENT would say that the split
// does not exist.
func (t *tree) failRead(name string, err error) syscall.Errno {
	t.errors.add(name, err, true)
	return syscall.EIO
}

// refuse logs a call that was turned down and changed nothing.
func (t *tree) refuse(name string, err error) syscall.Errno {
	t.errors.add(name, err, false)
	return errnoOf(err)
}

func errnoOf(err error) syscall.Errno {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return syscall.EIO
}
