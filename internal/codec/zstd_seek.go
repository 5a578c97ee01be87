package codec

import (
	"bufio"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/zstd"
)

var zstdFrames = linked{
	magic:  zstdMagic,
	begins: func(in *bufio.Reader) bool { return startsWith(in, zstdMagic) || atSkippableFrame(in) },
	skip:   func(in *bufio.Reader) bool { return (&zstdFrame{in: in}).skip() },
}

// A zstdFrame reads the stored bytes of one frame, by the lengths in its headers.
// After a header that makes no sense it reads on to the file's end, for the decoder to refuse.
type zstdFrame struct {
	in   *bufio.Reader
	left int64 // of the header or block being read

	begun, last, broken bool
	checksum            int64 // its length
}

// advance measures the next header or block, and is false at the frame's end.
func (f *zstdFrame) advance() bool {
	const blockHeader, maxBlock, repeated, reserved = 3, 128 << 10, 1, 3
	switch {
	case f.last:
		return false
	case !f.begun:
		var header zstd.Header
		head, _ := f.in.Peek(zstd.HeaderMaxSize)
		f.broken = header.Decode(head) != nil
		f.begun, f.last, f.left = true, header.Skippable, int64(header.HeaderSize)+int64(header.SkippableSize)
		if header.HasCheckSum {
			f.checksum = 4
		}
	default:
		var head [blockHeader]byte
		peeked, err := f.in.Peek(blockHeader)
		copy(head[:], peeked)
		bits := int64(head[0]) | int64(head[1])<<8 | int64(head[2])<<16
		kind, size := bits>>1&3, bits>>3
		f.last, f.broken = bits&1 == 1, err != nil || kind == reserved || size > maxBlock
		if kind == repeated {
			size = 1
		}
		f.left = blockHeader + size
		if f.last {
			f.left += f.checksum
		}
	}
	if f.broken {
		f.last, f.left = true, math.MaxInt64
	}
	return true
}

func (f *zstdFrame) Read(p []byte) (int, error) {
	if f.left == 0 && !f.advance() {
		return 0, io.EOF
	}
	n, err := f.in.Read(p[:min(int64(len(p)), f.left)])
	f.left -= int64(n)
	return n, err
}

func (f *zstdFrame) skip() bool {
	for f.advance() {
		if f.broken {
			return false
		}
		if _, err := f.in.Discard(int(f.left)); err != nil {
			return false
		}
	}
	return true
}

// A zstdSeeker enters a file at a frame.
type zstdSeeker struct {
	codec *Codec
	file  File

	mu sync.Mutex
	// long holds the frames that are worth not walking twice, as walk's before and end.
	long []walk
}

func newZstdSeeker(c *Codec, f File) Seeker { return &zstdSeeker{codec: c, file: f} }

func (s *zstdSeeker) From(start, _ int64) Blocks {
	var in *cursor
	return &wholeBlocks{start: start, next: func() (int64, *stream, error) {
		if in == nil {
			at, err := s.frameAt(start)
			if err != nil {
				return 0, nil, err
			}
			in = s.file.readFrom(at)
		}
		anchor := in.offset()
		if anchor > 0 && atEOF(in.Reader) {
			return 0, nil, in.end()
		}
		if anchor > 0 && !zstdFrames.begins(in.Reader) {
			return 0, nil, in.explain(s.codec, errJunk)
		}
		frame, err := s.codec.openAt(&zstdFrame{in: in.Reader}, anchor)
		return anchor, frame, err
	}}
}

// frameAt is the first frame's start from an offset on, or that of a damaged one before.
func (s *zstdSeeker) frameAt(offset int64) (int64, error) {
	const longFrame = 4 << 20
	if offset == 0 || offset >= s.file.Size {
		return min(offset, s.file.Size), nil
	}
	var floor int64
	s.mu.Lock()
	for _, frame := range s.long {
		if frame.before < offset {
			floor = max(floor, frame.end)
		}
	}
	s.mu.Unlock()
	if floor >= offset {
		return floor, nil
	}
	w, _, err := zstdFrames.find(s.file, floor, offset)
	if err == nil && w.end-w.before > longFrame {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.long = append(s.long, w)
	}
	return w.end, err
}

func (s *zstdSeeker) Obstacle() (string, error) {
	// Only reading all of a frame shows where it ends, so planning gives up on a long one.
	const longest, fix = 128 << 20, "; compress it with pzstd, which writes many"
	in := File{Data: s.file.Data, Size: min(s.file.Size, longest)}.readFrom(0)
	for seen := false; zstdFrames.begins(in.Reader); {
		if startsWith(in.Reader, zstdMagic) {
			if seen {
				return "", nil
			}
			seen = true
		}
		if !zstdFrames.skip(in.Reader) {
			break
		}
	}
	if in.offset() == longest {
		return "its first zstd frame is over 128 MiB long" + fix, in.source.err
	}
	return "it is a single zstd frame" + fix, in.source.err
}
