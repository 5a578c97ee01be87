package ledger

import (
	"errors"
	"hash/crc64"
	"io"
	"math"
	"sync"
)

// SampleSize is how many bytes at each end of a Prefix stand for all of it.
const SampleSize = 4 << 10

// A Prefix is the start of a file's content, which is its bytes once decoded.
type Prefix struct {
	Length int64
	// Head and Tail are hashes of its first and last SampleSize bytes.
	Head, Tail uint64
}

var crcTable = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(crc64.ECMA) })

func hash(sample []byte) uint64 { return crc64.Checksum(sample, crcTable()) }

// A Sampler measures prefixes of one file's content, from the shortest to the longest.
type Sampler struct {
	open  func(offset int64) (io.ReadCloser, error)
	seeks bool

	r    io.ReadCloser
	head []byte
	// tail is the bytes before offset, where r stands.
	tail   []byte
	offset int64
}

// NewSampler reads the content's head. If seeks is set, opening it at an offset is
// cheaper than reading on to there. The caller must close the Sampler.
func NewSampler(open func(offset int64) (io.ReadCloser, error), seeks bool) (*Sampler, error) {
	r, err := open(0)
	if err != nil {
		return nil, err
	}
	s := &Sampler{open: open, seeks: seeks, r: r}
	if err := s.readTo(SampleSize); err != nil {
		s.Close()
		return nil, err
	}
	s.head = append(s.head, s.tail...)
	return s, nil
}

// Head returns the content's first SampleSize bytes, or all if it has fewer.
func (s *Sampler) Head() []byte { return s.head }

// Prefix measures the first length bytes. It is shorter if the content is.
func (s *Sampler) Prefix(length int64) (Prefix, error) {
	if length <= int64(len(s.head)) {
		sum := hash(s.head[:length])
		return Prefix{length, sum, sum}, nil
	}
	if start := length - SampleSize; s.seeks && start > s.offset {
		r, err := s.open(start)
		if err != nil {
			return Prefix{}, err
		}
		s.Close()
		s.r, s.tail, s.offset = r, s.tail[:0], start
	}
	err := s.readTo(length)
	return Prefix{s.offset, hash(s.head), hash(s.tail)}, err
}

// All measures the whole content, by reading through it.
func (s *Sampler) All() (Prefix, error) {
	s.seeks = false
	return s.Prefix(math.MaxInt64)
}

func (s *Sampler) readTo(offset int64) error {
	_, err := io.CopyN((*tailKeeper)(s), s.r, offset-s.offset)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Close releases the content's reader.
func (s *Sampler) Close() { _ = s.r.Close() }

// A tailKeeper is a Sampler as the writer that its content passes through.
type tailKeeper Sampler

func (k *tailKeeper) Write(p []byte) (int, error) {
	fresh := p[max(len(p)-SampleSize, 0):]
	kept := k.tail[max(len(k.tail)+len(fresh)-SampleSize, 0):]
	k.tail = append(append(k.tail[:0], kept...), fresh...)
	k.offset += int64(len(p))
	return len(p), nil
}
