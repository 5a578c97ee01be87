package pipes

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"mrfs/internal/codec"
)

// A decoding says what is done to a pipe's bytes on their way to its backlog.
type decoding struct {
	// byMagic has the data choose its codec.
	byMagic bool
	codec   *codec.Codec
}

// pump copies a pipe to w until either ends.
func (d decoding) pump(w io.Writer, path string) error {
	file := os.Stdin // which may be a socket or another user's, and then cannot be opened again
	if path != stdinPath {
		var err error
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	data := bufio.NewReader(newPacedReader(file))
	if d.byMagic {
		head, err := peekMagic(data)
		if err != nil {
			return err
		}
		d.codec = codec.ByMagic(head)
	}
	var decoded io.Reader = data
	if d.codec != nil {
		decoder, err := d.codec.NewReader(data)
		if err != nil {
			return err
		}
		defer decoder.Close()
		decoded = decoder
	}
	// Hiding the reader's WriteTo keeps it from copying through a smaller buffer.
	_, err := io.CopyBuffer(w, struct{ io.Reader }{decoded}, make([]byte, 256<<10))
	return err
}

// peekMagic stops at a line end, since a short first line may be all that comes for long.
func peekMagic(data *bufio.Reader) (head []byte, err error) {
	for err == nil && len(head) < codec.MagicSize && bytes.IndexByte(head, '\n') < 0 {
		head, err = data.Peek(max(len(head)+1, data.Buffered()))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// A pacedReader naps after a small read. Most tools write 4 KiB at a time, and
// to be woken for each write costs both ends more than the data does.
type pacedReader struct {
	file    *os.File
	starved bool
}

// newPacedReader paces only a pipe that it can make large enough to last a nap.
func newPacedReader(file *os.File) io.Reader {
	conn, err := file.SyscallConn()
	if err != nil {
		return file
	}
	enlarged := false
	_ = conn.Control(func(fd uintptr) {
		_, err := unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20)
		enlarged = err == nil
	})
	if !enlarged {
		return file
	}
	return &pacedReader{file: file}
}

func (r *pacedReader) Read(p []byte) (int, error) {
	const nap, small = 200 * time.Microsecond, 32 << 10
	if r.starved {
		// Unlike time.Sleep, this does not round up to a millisecond.
		_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(nap))), nil)
	}
	n, err := r.file.Read(p)
	r.starved = n < min(len(p), small)
	return n, err
}
