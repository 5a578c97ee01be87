// Package versioned stores a value as encoding/gob does, behind one byte that
// gives the version of its format.
//
// Gob matches fields by name and skips those it does not know. So a new field
// needs no new version, as long as its zero value means what was meant before.
package versioned

import (
	"bytes"
	"encoding/gob"
	"errors"
)

// A Format is the version of one kind of stored value.
type Format byte

// Encode returns v's stored form.
func (f Format) Encode(v any) ([]byte, error) {
	buf := bytes.NewBuffer([]byte{byte(f)})
	err := gob.NewEncoder(buf).Encode(v)
	return buf.Bytes(), err
}

// Decode fills v from data, unless that is of another version.
func (f Format) Decode(data []byte, v any) error {
	if len(data) == 0 || data[0] != byte(f) {
		return errors.New("written by another version of mrfs")
	}
	return gob.NewDecoder(bytes.NewReader(data[1:])).Decode(v)
}
