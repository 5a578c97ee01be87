package encode

import (
	"bytes"
	"cmp"
	"io"

	"mrfs/internal/codec"
	"mrfs/internal/format/seqfile"
)

func sequenceTypes(o Options) (seqfile.Types, error) {
	return seqfile.ParseTypes(cmp.Or(o.Types, "text,text"))
}

func checkSequence(o Options) error {
	_, err := sequenceTypes(o)
	return err
}

func prepareSequence(o *Output) (starter, error) {
	types, err := sequenceTypes(o.Options)
	keyEnd := []byte(o.KeyEnd)
	return func(w io.Writer) (io.WriteCloser, error) {
		seq, err := seqfile.NewWriter(w, types, codec.ByName(o.Compress))
		if err != nil {
			return nil, err
		}
		return byRecord(o, seq, func(record []byte) error {
			if len(keyEnd) == 0 {
				return seq.AppendLine(record)
			}
			key, value, _ := bytes.Cut(record, keyEnd)
			return seq.AppendFields(key, value)
		}), nil
	}, err
}
