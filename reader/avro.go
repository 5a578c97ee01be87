package reader

import (
	"mrfs/internal/format/avro"
	"mrfs/internal/format/rows"
)

var avroFormat = format{
	name: "avro", keys: typedKeys, signedExt: ".avro",
	signatures: []signature{{what: "an Avro file", magic: magic(hexOf("Obj\x01"))}},
	validate:   validateTyped, requires: requireTyped, scan: scanTyped, openTyped: openAvro,
	overrun: "leave its longest columns out with --columns",
	Traits:  Traits{Container: true, Typed: true, Noun: "row", Group: "block", Entry: "sync mark"},
}

func openAvro(src Source) (*typedFile, error) {
	file, err := avro.Open(src.Data, src.Size)
	if err != nil {
		return nil, err
	}
	return &typedFile{columns: file.Columns, open: func(v rows.View, r Range) (rowReader, error) {
		reader, err := file.NewReader(v, r.Start, r.End)
		return avroRows{reader}, err
	}}, nil
}

type avroRows struct{ *avro.Reader }

func (r avroRows) read(rec *Record) (err error) {
	rec.Value, err = r.Append(rec.Value[:0])
	rec.Start, rec.End, rec.Anchor = r.Block.Start, r.Block.End, r.Block.Mark
	return err
}

func (avroRows) Close() {}
