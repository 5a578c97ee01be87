package encode

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"mrfs/internal/format/parquet"
	"mrfs/internal/format/rows"
)

// InputsSchema is the value of out-schema that stands for the input's columns. Whoever
// plans the job spells it out before the output is opened.
const InputsSchema = "input"

func checkParquet(o Options) error {
	if o.Schema != InputsSchema {
		if _, err := parquetSchema(o); err != nil {
			return err
		}
	}
	return parquet.CheckCodec(o.Compress)
}

// parquetSchema is nil if out-schema is unset.
func parquetSchema(o Options) ([]rows.Field, error) {
	switch o.Schema {
	case "":
		return nil, nil
	case InputsSchema:
		return nil, errors.New("out-schema=input needs a Parquet or Avro input with columns; spell them out, as in id:long,name:string")
	}
	columns, err := rows.ParseSchema(o.Schema)
	if err != nil {
		return nil, fmt.Errorf("out-schema: %w", err)
	}
	return columns, nil
}

func prepareParquet(o *Output) (starter, error) {
	columns, err := parquetSchema(o.Options)
	switch {
	case err != nil:
		return nil, err
	case o.Dialect.Table:
		return func(w io.Writer) (io.WriteCloser, error) { return newParquetTable(o, columns, w), nil }, nil
	case columns == nil:
		return nil, errors.New("JSON lines do not say their types, so out-format=parquet needs an out-schema: " +
			"columns as in id:long,name:string, or input for those of a Parquet or Avro input; for CSV, add --table")
	}
	return func(w io.Writer) (io.WriteCloser, error) {
		file, err := parquet.NewWriter(w, columns, o.Compress)
		if err != nil {
			return nil, err
		}
		return byRecord(o, file, func(line []byte) error {
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
			if len(bytes.TrimSpace(line)) == 0 {
				return nil
			}
			return file.AppendJSON(line)
		}), nil
	}, nil
}
