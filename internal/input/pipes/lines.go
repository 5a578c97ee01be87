package pipes

import (
	"bytes"
	"io"

	"mrfs/split"
)

// LineAt returns the number, from 1, of the line that holds an offset of a streamed pipe.
func (s *Set) LineAt(f *split.File, offset int64) (int64, error) {
	b := s.find(f.Path).backlog
	b.mu.Lock()
	before := b.slots[offset/blockSize].linesBefore
	b.mu.Unlock()
	within, err := io.ReadAll(io.NewSectionReader(b, offset-offset%blockSize, offset%blockSize))
	return before + countLines(within) + 1, err
}

func countLines(data []byte) int64 { return int64(bytes.Count(data, []byte{'\n'})) }
