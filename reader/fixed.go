package reader

import "fmt"

// fixedFraming makes a record of every size bytes, anchored at its first.
func fixedFraming(size int64) framing {
	return framing{
		frame: func(data []byte, atEOF bool) frame {
			if int64(len(data)) >= size {
				return frame{value: int(size), length: int(size)}
			}
			fr := tail(data, 0, atEOF)
			if atEOF {
				fr.fault = fmt.Errorf("the file ends after %d of a record's %d bytes; check record-size", len(data), size)
			}
			return fr
		},
		seek: func(f *File, r Range) (*window, error) {
			return f.openWindowNear((r.Start+size-1)/size*size, r.End)
		},
	}
}
