package split

import (
	"fmt"

	"mrfs/internal/base/warning"
	"mrfs/reader"
)

// What a source's readers have made of a last record that has no end.
const (
	lastRecordUnseen = iota
	lastRecordKept
	// It is dropped if the file had already grown when it was reached.
	lastRecordDropped
)

// warnIfTorn warns if a file's last record was read as it stood, and more has been written since.
func (o *Opener) warnIfTorn(options reader.Options, src *source) {
	f := src.file
	if src.latestSize.Load() <= f.Size || f.Size == 0 || f.Live {
		return
	}
	switch src.lastRecord.Load() {
	case lastRecordDropped:
		return
	case lastRecordUnseen: // Another process may have read it, on a cluster or before --resume.
		if !options.IsText() || options.Delimiter != "" || options.CodecOf(f.Path) != "" || src.endsLine() {
			return
		}
	}
	o.warnOnce(warning.At(f.Path, fmt.Sprint("offset ", f.Size), "its last line had no end when the job began, and has since grown, so the result may hold half of that line",
		"for a live log use --only-new, which waits for whole lines"))
}

func (s *source) endsLine() bool {
	var last [1]byte
	_, err := s.ReadAt(last[:], s.file.Size-1)
	return err != nil || last[0] == '\n' || last[0] == '\r'
}
