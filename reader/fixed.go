package reader

import (
	"errors"
	"fmt"
)

var fixedFormat = format{
	name: "fixed", keys: []string{"record-size"}, impliedBy: func(o Options) bool { return o.RecordSize > 0 },
	requires: requireRecordSize, scan: scanFrames, framing: fixedFraming, verbatim: true, bare: true,
	Traits: Traits{Sized: true, ByFirstByte: true},
}

func requireRecordSize(o Options) error {
	if o.RecordSize <= 0 {
		return errors.New("format fixed needs record-size")
	}
	return nil
}

// fixedFraming makes a record of every record-size bytes, anchored at its first.
func fixedFraming(o Options, _ lineEnds) framing {
	size := o.RecordSize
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
