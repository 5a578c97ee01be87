package reader

import (
	"bytes"
	"cmp"
)

// keyValues cuts each line at its first separator.
type keyValues struct {
	records
	separator []byte
}

func scanKeyValues(f *File, r Range) (records, error) {
	lines, err := scanFrames(f, r)
	return keyValues{lines, []byte(cmp.Or(f.opts.Separator, "\t"))}, err
}

func (k keyValues) next(rec *Record) error {
	if err := k.records.next(rec); err != nil {
		return err
	}
	rec.Key, rec.Value, _ = bytes.Cut(rec.Value, k.separator)
	return nil
}

func (keyValues) appendText(dst []byte, rec *Record) []byte {
	return append(append(append(dst, rec.Key...), '\t'), rec.Value...)
}
