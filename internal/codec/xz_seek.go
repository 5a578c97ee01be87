package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"sort"
	"sync"
)

// An xz stream is a header, blocks, an index of the blocks' sizes, and a footer
// that tells the index's size. Header and footer are equally long, and both hold
// the stream's flags. Everything is padded to four bytes.
const (
	xzEdge        = 12
	xzFooterMagic = "YZ"
)

type xzBlock struct {
	offset            int64
	unpadded, decoded int64 // its sizes, as the index has them
	flags             [2]byte
}

func padded(n int64) int64 { return (n + 3) &^ 3 }

var errXZIndex = errors.New("its xz index is missing or damaged")

// An xzSeeker enters a file at a block.
type xzSeeker struct {
	codec *Codec
	file  File

	mu     sync.Mutex
	blocks []xzBlock // nil until they are read
}

func newXZSeeker(c *Codec, f File) Seeker { return &xzSeeker{codec: c, file: f} }

func (s *xzSeeker) index() (_ []xzBlock, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.blocks == nil {
		s.blocks, err = readXZIndexes(s.file)
	}
	return s.blocks, err
}

func (s *xzSeeker) Obstacle() (string, error) {
	blocks, err := s.index()
	switch {
	case errors.Is(err, errXZIndex):
		return err.Error() + "; check it with xz -t", nil
	case len(blocks) < 2:
		return "it is a single xz block; compress it with xz -T0 or --block-size, which write many", err
	}
	return "", nil
}

func (s *xzSeeker) From(start, _ int64) Blocks {
	next := -1
	return &wholeBlocks{start: start, next: func() (int64, *stream, error) {
		blocks, err := s.index()
		switch {
		case errors.Is(err, errXZIndex) && next < 0:
			// The file counts as one block, and its decoder tells what is wrong with it.
			next = 0
			all, err := s.codec.openAt(Section(s.file.Data, 0, s.file.Size), 0)
			return 0, all, err
		case errors.Is(err, errXZIndex):
			return 0, nil, io.EOF
		case err != nil:
			return 0, nil, err
		case next < 0:
			next = sort.Search(len(blocks), func(i int) bool { return blocks[i].offset >= start })
		}
		if next == len(blocks) {
			return 0, nil, io.EOF
		}
		block := blocks[next]
		next++
		alone, err := s.codec.openAt(block.asStream(s.file), block.offset-xzEdge)
		return block.offset, alone, err
	}}
}

// asStream wraps the block in a stream of its own, since the library reads only
// those. The library then holds the block to the sizes that the real index gave.
func (b xzBlock) asStream(f File) io.Reader {
	le := binary.LittleEndian
	header := le.AppendUint32(append([]byte(xzMagic), b.flags[:]...), crc32.ChecksumIEEE(b.flags[:]))
	index := binary.AppendUvarint(binary.AppendUvarint([]byte{0, 1}, uint64(b.unpadded)), uint64(b.decoded))
	index = append(index, make([]byte, -len(index)&3)...)
	index = le.AppendUint32(index, crc32.ChecksumIEEE(index))
	fields := append(le.AppendUint32(nil, uint32(len(index)/4-1)), b.flags[:]...)
	end := slices.Concat(le.AppendUint32(index, crc32.ChecksumIEEE(fields)), fields, []byte(xzFooterMagic))
	return io.MultiReader(bytes.NewReader(header), Section(f.Data, b.offset, b.offset+padded(b.unpadded)), bytes.NewReader(end))
}

// readXZIndexes lists a file's blocks, from its last stream back to its first.
func readXZIndexes(f File) ([]xzBlock, error) {
	var streams [][]xzBlock
	for end := f.Size; end > 0 || len(streams) == 0; {
		unpadded, err := lessZeros(f, end)
		if err != nil {
			return nil, err
		}
		if (end-unpadded)%4 != 0 {
			return nil, errXZIndex
		}
		var blocks []xzBlock
		if blocks, end, err = readXZIndex(f, unpadded); err != nil {
			return nil, err
		}
		streams = append(streams, blocks)
	}
	slices.Reverse(streams)
	return slices.Concat(streams...), nil
}

// lessZeros moves an end back over the zeros before it.
func lessZeros(f File, end int64) (int64, error) {
	for step := int64(64); end > 0; step = min(4*step, 1<<20) {
		start := max(end-step, 0)
		data, err := f.read(start, end)
		end = start + int64(len(bytes.TrimRight(data, "\x00")))
		if end > start || err != nil {
			return end, err
		}
	}
	return 0, nil
}

// readXZIndex lists the blocks of the stream that ends at end, and finds its start.
func readXZIndex(f File, end int64) (blocks []xzBlock, start int64, err error) {
	le := binary.LittleEndian
	if end < 2*xzEdge {
		return nil, 0, errXZIndex
	}
	footer, err := f.read(end-xzEdge, end)
	if err != nil {
		return nil, 0, err
	}
	flags, indexSize := [2]byte(footer[8:]), 4*(int64(le.Uint32(footer[4:]))+1)
	indexAt := end - xzEdge - indexSize
	if string(footer[10:]) != xzFooterMagic || le.Uint32(footer) != crc32.ChecksumIEEE(footer[4:10]) || indexAt < xzEdge {
		return nil, 0, errXZIndex
	}
	index, err := f.read(indexAt, end-xzEdge)
	if err != nil {
		return nil, 0, err
	}
	blocks, length, ok := parseXZIndex(index, indexAt-xzEdge)
	if !ok {
		return nil, 0, errXZIndex
	}
	start = indexAt - length - xzEdge
	header, err := f.read(start, start+xzEdge)
	if err != nil {
		return nil, 0, err
	}
	if string(header[:6]) != xzMagic || [2]byte(header[6:]) != flags || le.Uint32(header[8:]) != crc32.ChecksumIEEE(flags[:]) {
		return nil, 0, errXZIndex
	}
	for i := range blocks {
		blocks[i].offset += start + xzEdge
		blocks[i].flags = flags
	}
	return blocks, start, nil
}

// parseXZIndex gives offsets from the first block, and the length of all, which must fit in room.
func parseXZIndex(index []byte, room int64) (blocks []xzBlock, length int64, ok bool) {
	const leastBlock = 5
	records, sum := index[:len(index)-4], binary.LittleEndian.Uint32(index[len(index)-4:])
	if len(records) == 0 || records[0] != 0 || crc32.ChecksumIEEE(records) != sum {
		return nil, 0, false
	}
	in := bufio.NewReader(bytes.NewReader(records[1:]))
	number := func() int64 {
		n, err := binary.ReadUvarint(in)
		if err != nil {
			return -1
		}
		return int64(n)
	}
	count := number()
	for range count {
		b := xzBlock{offset: length, unpadded: number(), decoded: number()}
		if b.unpadded < leastBlock || b.unpadded > room || b.decoded < 0 || length+padded(b.unpadded) > room {
			return nil, 0, false
		}
		blocks, length = append(blocks, b), length+padded(b.unpadded)
	}
	return blocks, length, count >= 0
}
