package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"
)

// BGZF is gzip whose members are short, and each tell their length in an extra field.
var bgzfMembers = linked{
	magic:   gzipMagic + "\x08\x04",
	longest: 64 << 10,
	begins:  func(in *bufio.Reader) bool { return bgzfLength(in) > 0 },
	skip: func(in *bufio.Reader) bool {
		_, err := in.Discard(int(bgzfLength(in)))
		return err == nil
	},
}

// bgzfLength is that of the member that is next, or 0 if no BGZF member is.
func bgzfLength(in *bufio.Reader) int64 {
	head, err := in.Peek(18)
	if err != nil || string(head[:4]) != gzipMagic+"\x08\x04" || string(head[12:16]) != "BC\x02\x00" {
		return 0
	}
	return int64(binary.LittleEndian.Uint16(head[16:])) + 1
}

// A gzipSeeker enters BGZF at a member, and any other gzip at a checkpoint.
type gzipSeeker struct {
	codec *Codec
	file  File
	index *gzipIndex
	// bgzf is set once the file's first member is seen to be BGZF.
	bgzf atomic.Bool
}

func newGzipSeeker(c *Codec, f File) Seeker {
	return &gzipSeeker{codec: c, file: f, index: newGzipIndex(f)}
}

func (s *gzipSeeker) From(start, _ int64) Blocks { return &gzipBlocks{seeker: s, start: start} }

// entry finds where to begin decoding, with no block from start on before it.
// If that is far back, the caller makes the pass, and must call endPass at start.
func (s *gzipSeeker) entry(start int64) (at *checkpoint, endPass func(), err error) {
	switch {
	case start == 0:
		return &checkpoint{}, nil, nil
	case start >= s.file.Size:
		return nil, nil, io.EOF
	}
	member, found, err := s.memberNear(start)
	if found || err != nil {
		return &checkpoint{place: place{Anchor: member}}, nil, err
	}
	at, endPass = s.index.before(start)
	return at, endPass, nil
}

func (s *gzipSeeker) memberNear(start int64) (offset int64, found bool, err error) {
	if !s.bgzf.Load() {
		head := File{Data: s.file.Data, Size: min(s.file.Size, 18)}.readFrom(0)
		if bgzfLength(head.Reader) == 0 {
			return 0, false, head.source.err
		}
		s.bgzf.Store(true)
	}
	w, found, err := bgzfMembers.find(s.file, 0, start)
	return w.end, found, err
}

func (s *gzipSeeker) Obstacle() (string, error) {
	const longest, fix = 16 << 20, "; compress it with gzip, pigz or bgzip"
	head := newGzipSeeker(s.codec, File{Data: s.file.Data, Size: min(s.file.Size, longest)})
	_, err := head.From(1, 0).Next()
	fault, isFault := errors.AsType[*Error](err)
	switch {
	case errors.Is(err, io.EOF):
		return "it is a single deflate block" + fix, nil
	case isFault && fault.Offset == longest:
		return "its first deflate block is over 16 MiB long, as igzip -0 writes it" + fix, nil
	case isFault:
		return "", nil // reading it will tell
	}
	return "", err
}

func (s *gzipSeeker) Pin(start, end int64) (string, error) {
	// A record's delimiter may be sought a little before the range.
	const slack = 256 << 10
	start = max(start-slack, 0)
	if _, found, err := s.memberNear(start); found || err != nil {
		return "", err
	}
	if !s.index.isNear(start) {
		if _, err := s.From(start, start).Next(); err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
	}
	return s.index.pin(start, end), nil
}

func (s *gzipSeeker) Adopt(pin string) { s.index.adopt(pin) }
