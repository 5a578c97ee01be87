package reader

import (
	"bytes"
	"cmp"
)

var kvFormat = format{
	name: "kv", keys: append([]string{"separator"}, lineKeys...), scan: scanKeyValues, text: true,
	Traits: Traits{Keyed: true},
}

// keyValues cuts each line at its first separator.
type keyValues struct {
	records
	separator []byte
	keyEnd    string
	noKey     bool
}

func scanKeyValues(f *File, r Range) (records, error) {
	lines, err := scanFrames(f, r)
	return keyValues{lines, []byte(cmp.Or(f.opts.Separator, "\t")), f.opts.keyEnd(), f.opts.NoKey}, err
}

func (k keyValues) next(rec *Record) error {
	if err := k.records.next(rec); err != nil {
		return err
	}
	k.cut(rec)
	return nil
}

func (k keyValues) cut(rec *Record) { rec.Key, rec.Value, _ = bytes.Cut(rec.Value, k.separator) }

func (k keyValues) appendText(dst []byte, rec *Record) []byte {
	if !k.noKey {
		dst = append(append(dst, rec.Key...), k.keyEnd...)
	}
	return append(dst, rec.Value...)
}
