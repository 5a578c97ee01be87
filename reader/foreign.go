package reader

const fixConvert = "convert it, or take it as it is with --format whole"

// foreign lists the kinds of file that no format or codec reads, and that must not be taken for text.
var foreign = []signature{
	{what: "a Parquet file", magic: magic(`5041523115`), fix: fixConvert},
	{what: "a Parquet file", magic: magic(`50415231`), footer: "PAR1", fix: fixConvert},
	{what: "an Avro file", magic: magic(`4f626a01`), fix: fixConvert},

	{what: "an ORC file", magic: magic(`4f52430[0-8]`), fix: fixConvert},
	{what: "an ORC file", magic: magic(`4f5243`), footer: "\x03ORC", fix: fixConvert},
	{what: "a zip archive (as .xlsx is)", magic: magic(`504b(0304|0506)`), fix: "unpack or export it first"},
	{what: "an old Office file (as .xls is)", magic: magic(`d0cf11e0a1b11ae1`), fix: "export it as CSV first"},
	{what: "xz data", magic: magic(`fd377a585a00`), fix: "decompress it first"},
	{what: "UTF-32 text", magic: magic(`fffe0000|0000feff`), fix: "convert it to UTF-8 first"},
}
