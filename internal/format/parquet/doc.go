// Package parquet reads and writes Apache Parquet files as rows of text.
package parquet

import (
	_ "github.com/anchore/go-lzo"                     // a codec
	_ "github.com/andybalholm/brotli"                 // a codec
	_ "github.com/parquet-go/parquet-go/encoding/alp" // an encoding
	_ "github.com/parquet-go/parquet-go/encoding/rle" // an encoding
)
