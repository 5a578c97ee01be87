package spool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
)

// maxTail bounds the unfinished line that one Appender holds.
const maxTail = 256 << 20

// A File is an open local file to which many writers append whole lines. It is
// safe for concurrent use.
//
// Lines that are still unfinished wait in memory. Readers see them after the
// file's end, since the kernel has counted them into its size.
type File struct {
	*os.File
	// End is the byte that ends a line.
	End byte

	mu      sync.Mutex
	waiting []*Appender
}

// An Appender is one writer's end of a File.
type Appender struct {
	file *File
	tail []byte
}

// NewAppender starts a writer, which must end in Flush.
func (f *File) NewAppender() *Appender { return &Appender{file: f} }

func (f *File) held() (n int64) {
	for _, a := range f.waiting {
		n += int64(len(a.tail))
	}
	return n
}

// Held is the number of bytes in unfinished lines.
func (f *File) Held() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.held()
}

func (f *File) storedSize() (int64, error) { return f.Seek(0, io.SeekEnd) }

// Append writes p up to its last line end, and holds the rest. seenSize is the
// file's size as the writer saw it, which may count bytes that others have
// written but that have yet to arrive.
func (a *Appender) Append(p []byte, seenSize int64) error {
	f := a.file
	f.mu.Lock()
	defer f.mu.Unlock()
	whole := bytes.LastIndexByte(p, f.End) + 1
	if whole > 0 {
		if err := a.land(p[:whole], seenSize-f.held()); err != nil {
			return err
		}
	}
	if len(a.tail)+len(p)-whole > maxTail {
		return fmt.Errorf("a line written with >> is longer than %d bytes; write it with > instead: %w", maxTail, syscall.EFBIG)
	}
	if len(a.tail) == 0 && whole < len(p) {
		f.waiting = append(f.waiting, a)
	}
	a.tail = append(a.tail, p[whole:]...)
	return nil
}

// land writes the held tail and then lines at the file's end, or at least at from.
func (a *Appender) land(lines []byte, from int64) error {
	f := a.file
	if len(a.tail) > 0 {
		lines, a.tail = append(a.tail, lines...), a.tail[:0]
		f.waiting = slices.DeleteFunc(f.waiting, func(other *Appender) bool { return other == a })
	}
	size, err := f.storedSize()
	if err == nil {
		_, err = f.WriteAt(lines, max(size, from))
	}
	return err
}

// Held is the number of bytes in the appender's unfinished line.
func (a *Appender) Held() int {
	a.file.mu.Lock()
	defer a.file.mu.Unlock()
	return len(a.tail)
}

// Flush writes an unfinished last line.
func (a *Appender) Flush() error {
	a.file.mu.Lock()
	defer a.file.mu.Unlock()
	if len(a.tail) == 0 {
		return nil
	}
	return a.land(nil, 0)
}

// Land writes every unfinished line, before a change that is no append. Such a
// change is made to the file as its maker sees it, with those lines in it.
func (f *File) Land() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.waiting) > 0 {
		if err := f.waiting[0].land(nil, 0); err != nil {
			return err
		}
	}
	return nil
}

// ReadAt reads the file, and after its end the unfinished lines.
func (f *File) ReadAt(p []byte, off int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, err := f.File.ReadAt(p, off)
	if !errors.Is(err, io.EOF) || len(f.waiting) == 0 {
		return n, err
	}
	at, err := f.storedSize()
	if err != nil {
		return n, err
	}
	for _, a := range f.waiting {
		if skip := off + int64(n) - at; skip >= 0 && skip < int64(len(a.tail)) {
			n += copy(p[n:], a.tail[skip:])
		}
		at += int64(len(a.tail))
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
