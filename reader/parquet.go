package reader

import (
	"mrfs/internal/format/parquet"
	"mrfs/internal/format/rows"
)

var parquetFormat = format{
	name: "parquet", keys: typedKeys, signedExt: ".parquet",
	signatures: []signature{
		{what: "a Parquet file", magic: magic(`5041523115`)}, // with the start of a page or footer
		{what: "a Parquet file", magic: magic(hexOf("PAR1")), footer: "PAR1"},
		{what: "an encrypted Parquet file", magic: magic(hexOf("PARE")), footer: "PARE"},
	},
	validate: validateTyped, requires: requireTyped, scan: scanTyped, openTyped: openParquet,
	overrun: "leave its longest columns out with --columns",
	Traits: Traits{
		Container: true, Typed: true, Selective: true,
		Noun: "row", Group: "row group", Rule: "A row group belongs to the split that holds its middle",
	},
}

func openParquet(src Source) (*typedFile, error) {
	file, err := parquet.Open(src.Data, src.Size)
	if err != nil {
		return nil, err
	}
	groups := make([]Group, len(file.Groups))
	for i, g := range file.Groups {
		groups[i] = Group{Start: g.Start, End: g.End, Anchor: g.Middle, Rows: g.Rows}
	}
	return &typedFile{columns: file.Columns, groups: groups, open: func(v rows.View, r Range) (rowReader, error) {
		reader, err := file.NewReader(v, r.Start, r.End)
		if err == nil {
			reader.Expect = src.Expect
		}
		return parquetRows{reader}, err
	}}, nil
}

type parquetRows struct{ *parquet.Reader }

func (r parquetRows) read(rec *Record) (err error) {
	rec.Value, err = r.Append(rec.Value[:0])
	if err == nil {
		rec.Start, rec.End, rec.Anchor = r.Group.Start, r.Group.End, r.Group.Middle
	}
	return err
}
