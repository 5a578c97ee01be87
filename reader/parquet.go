package reader

import (
	"mrfs/internal/format/parquet"
	"mrfs/internal/format/rows"
)

var parquetFormat = format{
	name: "parquet", keys: typedKeys,
	signatures: []signature{
		{what: "a Parquet file", magic: magic(`5041523115`)}, // with the start of a page or footer
		{what: "a Parquet file", magic: magic(hexOf("PAR1")), footer: "PAR1"},
		{what: "an encrypted Parquet file", magic: magic(hexOf("PARE")), footer: "PARE"},
	},
	validate: validateTyped, requires: requireTyped, scan: scanTyped, openTyped: openParquet,
	overrun: "leave its longest columns out with --columns",
	Traits: Traits{
		Container: true, Typed: true,
		Noun: "row", Group: "row group", Rule: "A row group belongs to the split that holds its middle",
	},
}

func openParquet(src Source) (*typedFile, error) {
	file, err := parquet.Open(src.Data, src.Size)
	if err != nil {
		return nil, err
	}
	return &typedFile{columns: file.Columns, open: func(v rows.View, r Range) (nextRow, error) {
		reader, err := file.NewReader(v, r.Start, r.End)
		return func(rec *Record) (err error) {
			rec.Value, err = reader.Append(rec.Value[:0])
			if err == nil {
				rec.Start, rec.End, rec.Anchor = reader.Group.Start, reader.Group.End, reader.Group.Middle
			}
			return err
		}, err
	}}, nil
}
